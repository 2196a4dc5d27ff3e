import type { Result } from "../../../protocol/methods.ts";
import { ago } from "../../../client/progress.ts";
import { command, type Group } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { table } from "../../output/table.ts";

function printDevices(context: Context, page: Result<"web_devices">): void {
  const rows = page.devices.map(({ name, pairedAt, lastSeenAt, connected, push }) => [
    name,
    `${ago(pairedAt)} ago`,
    connected ? "now" : `${ago(lastSeenAt)} ago`,
    push ? "on" : "off",
  ]);
  context.print(
    page,
    () => rows.length > 0 ? table([["DEVICE", "PAIRED", "CONNECTED", "PUSH"], ...rows]) : "",
  );
  const none = rows.length > 0 ? "" : "No device is paired. ";
  context.say(none + (page.url ? `The page is at ${page.url}` : "The page is off; acpmux web turns it on"));
}

const pair = command({
  brief: "Turn the page on, and pair a phone or a browser with it",
  description:
    "The page shows every session on every host, and approves, steers and starts them. This daemon serves it, " +
    "through no relay. The link and the code pair one device, within five minutes, and only a person at a terminal " +
    "can make them. A phone needs HTTPS in front of the page, such as tailscale serve gives.",
  flags: {
    "listen": { value: "HOST:PORT", brief: "Where it listens; it is saved", default: "127.0.0.1:47812" },
    "url": { value: "URL", brief: "The HTTPS address in front of it; it is saved, and '' forgets it" },
    "no-open": { brief: "Do not open this machine's browser" },
  },
  examples: [
    ["acpmux web", "In this machine's browser"],
    ["acpmux web --url https://laptop.example.ts.net", "For a phone, after tailscale serve --bg 47812"],
  ],
  async run(context, { listen, url, "no-open": stays }) {
    const made = await context.daemon.call("web_pair", { listen, url });
    if (context.json) return context.print(made, () => "");
    await (await import("./show_code.ts")).showCode(context, made, !stays);
  },
});

const ls = command({
  brief: "List the paired devices",
  aliases: ["list"],
  examples: [["acpmux web ls", "Who can approve, and where the page is"]],
  run: async (context) => printDevices(context, await context.daemon.call("web_devices", {})),
});

const rm = command({
  brief: "Cut a device off at once",
  aliases: ["remove"],
  args: [{ name: "NAME", brief: "The device, as web ls names it", complete: "device" }],
  examples: [["acpmux web rm iphone", "After losing it"]],
  run: async (context, _flags, [name]) =>
    printDevices(context, await context.daemon.call("web_remove", { name })),
});

const off = command({
  brief: "Close the page; the devices stay paired",
  examples: [["acpmux web off", "Until the next acpmux web"]],
  run: async (context) => printDevices(context, await context.daemon.call("web_off", {})),
});

export const web: Group = {
  brief: "Approve and steer from a phone or a browser",
  bare: pair,
  commands: { ls, rm, off },
};
