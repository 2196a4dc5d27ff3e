/** The methods about the page and its devices. */
import { hostname } from "node:os";
import { parsePageUrl } from "../../config/addresses.ts";
import { may } from "../../guard/authority.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { POLL_MS } from "../../protocol/limits.ts";
import type { Result } from "../../protocol/methods.ts";
import type { WEB_METHODS } from "../../protocol/methods/web.ts";
import { closest } from "../../system/closest.ts";
import { acpmux } from "../../system/shell_words.ts";
import { delay } from "../../system/waiting.ts";
import type { Handlers, Request } from "../services.ts";
import { type Page, pageOf } from "./page.ts";
import { parseEndpoint } from "./public_post.ts";

export { judgeDeviceCall } from "./device_calls.ts";

const DEFAULT_LISTEN = "127.0.0.1:47812";

function describe(page: Page): Result<"web_devices"> {
  const devices = page.devices.stored.devices.map(({ key, name, pairedAt, lastSeenAt, subscription }) => (
    { name, pairedAt, lastSeenAt, connected: page.isConnected(key), push: subscription !== undefined }
  ));
  return { url: page.url, listen: page.address, devices };
}

/** Binds the page and then saves that, so that an address which does not work is never saved. */
async function turnOn(
  page: Page,
  given: { listen?: string; url?: string },
  { config }: Request,
): Promise<void> {
  if (config.problem) throw config.problem;
  const before = config.current.web;
  const url = given.url === undefined ? before.url : given.url === "" ? undefined : parsePageUrl(given.url);
  const listen = given.listen ?? before.listen ?? page.devices.stored.lastListen;
  try {
    await page.apply({ ...before, listen: listen ?? DEFAULT_LISTEN }).catch((error) => {
      if (listen !== undefined || !failedWith(error, "listen.failed")) throw error;
      return page.apply({ ...before, listen: "127.0.0.1:0" });
    });
    if (page.address === before.listen && url === before.url) return;
    config.editAll([[["web", "listen"], page.address], [["web", "url"], url]]);
  } catch (error) {
    await page.apply(before).catch(() => {}); // The first failure is the one to tell.
    throw error;
  }
}

export const WEB_HANDLERS: Handlers<keyof typeof WEB_METHODS> = {
  async web_pair(params, request) {
    if (!may(request.principal, "pair")) {
      const flags = Object.entries(params).flatMap(([name, value]) =>
        value === undefined ? [] : [`--${name}`, value]
      );
      throw new Failure(
        "permission.person_required",
        "a paired device can approve requests, so only a person at a terminal may make a code; type the command in one",
        { try: acpmux("web", ...flags) },
      );
    }
    const page = pageOf(request);
    await turnOn(page, params, request);
    const { code, expiresAt } = page.login.codes.make();
    // A browser sends no fragment, so no proxy logs the code.
    return { url: `${page.url}/#pair=${code}`, code, expiresAt };
  },

  web_devices: (_, request) => describe(pageOf(request)),

  async web_remove({ name }, request) {
    const page = pageOf(request);
    const { devices } = page.devices.stored;
    const device = devices.find((device) => device.name === name);
    if (!device) {
      const meant = closest(name, devices.map(({ name }) => name));
      const message = `no device "${name}" is paired${meant ? `; did you mean "${meant}"?` : ""}`;
      throw new Failure("web.device_unknown", message, { try: acpmux("web", "ls") });
    }
    page.devices.remove(device.key);
    await page.disconnect(device.key);
    return describe(page);
  },

  async web_off(_, request) {
    const [page, { config }] = [pageOf(request), request];
    const { web } = config.current;
    // It is closed first, in case the config cannot be written.
    await page.apply({ ...web, listen: null });
    if (web.listen) {
      config.edit(["web", "listen"], undefined);
      page.devices.save({ lastListen: web.listen });
    }
    return describe(page);
  },

  async push({ subscription }, request) {
    const [{ devices, pusher }, { device = "" }] = [pageOf(request), request.principal];
    if (subscription) parseEndpoint(subscription.endpoint, request.config.current.web.allowLoopbackPush);
    const key = await pusher.publicKey();
    if (subscription !== undefined) devices.update(device, { subscription: subscription ?? undefined });
    const { name = "", subscription: stored } = devices.withKey(device) ?? {};
    return { name, machine: hostname(), key, subscribed: stored !== undefined };
  },

  async watch(watcher, request) {
    const { watchers } = pageOf(request).pusher;
    watchers.add(watcher);
    await delay(POLL_MS, request.signal);
    watchers.delete(watcher);
    return {};
  },
};
