/** Web Push: telling the devices that have asked for it what is new in a session. */
import { buildPushPayload } from "@block65/webcrypto-web-push";
import { stableRef } from "../../client/follow.ts";
import { messageOf } from "../../protocol/failure.ts";
import { BASE64URL } from "../../protocol/page_login.ts";
import type { Session } from "../../protocol/shapes.ts";
import { clip, inertLine } from "../../system/inert_text.ts";
import { delay } from "../../system/waiting.ts";
import { notificationsFor } from "../notifier.ts";
import type { Services } from "../services.ts";
import type { Devices } from "./devices.ts";
import { parseEndpoint, postPublic } from "./public_post.ts";

/** How long a message waits, so that none is sent for what a person at a terminal has seen or answered at once. */
const HOLD_MS = 1500;
const RETRY_PAUSES_MS = [5000, 60_000];
const KEPT_BY_SERVICE_S = 6 * 3600;
/** Push services want the sender's address, and a page on loopback has none. */
const NO_SUBJECT = "mailto:acpmux@example.com";

type News = ReturnType<typeof notificationsFor>[number];

export class Pusher {
  /** The `watch` calls under way, each with its session's id. */
  readonly watchers = new Set<{ sessionId: string }>();
  /** The latest news of each session that has some on its way. A session that floods gets one message. */
  readonly #waiting = new Map<string, { news: News[]; session: Session }>();

  constructor(private readonly services: Services, private readonly devices: Devices) {}

  /** The key that a browser subscribes with. */
  async publicKey(): Promise<string> {
    if (!this.devices.stored.vapid) {
      const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign"]);
      const publicKey = new Uint8Array(await crypto.subtle.exportKey("raw", pair.publicKey)).toBase64(
        BASE64URL,
      );
      const privateKey = (await crypto.subtle.exportKey("jwk", pair.privateKey)).d!;
      this.devices.save({ vapid: this.devices.stored.vapid ?? { publicKey, privateKey } });
    }
    return this.devices.stored.vapid!.publicKey;
  }

  changed(before: Session | undefined, session: Session): void {
    if (!this.devices.stored.devices.some(({ subscription }) => subscription)) return;
    const key = stableRef(session);
    const earlier = this.#waiting.get(key);
    const news = [
      ...earlier?.news ?? [],
      ...this.#isWatched(session) ? [] : notificationsFor(before, session),
    ];
    if (news.length === 0) return;
    this.#waiting.set(key, { news: news.slice(-200), session });
    if (!earlier) setTimeout(() => this.#tell(key), HOLD_MS);
  }

  #isWatched({ sessionId }: Session): boolean {
    return [...this.watchers].some((watcher) => watcher.sessionId === sessionId);
  }

  #tell(key: string): void {
    const { news, session } = this.#waiting.get(key)!;
    this.#waiting.delete(key);
    const { pending, unread, host, ref, lastLine, status } = session;
    // A host of the first release does not know what has been read.
    const isRead = !unread &&
      !this.services.hosts.all().find(({ name }) => name === host)?.route.firstRelease;
    const request = news.findLast(({ details }) => pending.some(({ id }) => id === details.REQUEST_ID));
    const told = request ??
      news.findLast(({ event }) => event === "crashed" || event === "finished" && !isRead);
    if (!told || status === "closed" || this.#isWatched(session)) return;
    const { event, details: { TITLE, STOP_REASON = "end_turn" } } = told;
    const data = {
      event,
      title: `${ref} ${request ? "needs you" : event === "crashed" ? "has crashed" : "has finished"}`,
      body: clip(
        inertLine(TITLE ?? (STOP_REASON === "end_turn" ? lastLine ?? "" : `The turn ended: ${STOP_REASON}`)),
        200,
      ),
      session: key,
    };
    for (const { key, name } of this.devices.stored.devices) {
      this.#send(key, data, !!request).catch((error) =>
        this.services.log(`cannot push to ${name}: ${messageOf(error)}`)
      );
    }
  }

  async #send(key: string, data: Record<string, string>, isUrgent: boolean): Promise<void> {
    for (const pause of [...RETRY_PAUSES_MS, undefined]) {
      const [{ subscription } = {}, { vapid }] = [this.devices.withKey(key), this.devices.stored];
      const { listen, url: front, allowLoopbackPush } = this.services.config.current.web;
      if (!subscription || !vapid || !listen) return;
      const url = parseEndpoint(subscription.endpoint, allowLoopbackPush);
      const { headers, body } = await buildPushPayload(
        { data, options: { ttl: KEPT_BY_SERVICE_S, urgency: isUrgent ? "high" : "normal" } },
        // The library signs only for https, which a stand-in on loopback need not have.
        { keys: subscription.keys, endpoint: `https://${url.host}`, expirationTime: null },
        { ...vapid, subject: front?.startsWith("https:") ? front : NO_SUBJECT },
      );
      const outcome = await postPublic(url, headers, body).catch(messageOf);
      if (typeof outcome === "number" && outcome < 300) return;
      if (outcome === 404 || outcome === 410) {
        // The browser has given it up.
        const isSame = this.devices.withKey(key)?.subscription === subscription;
        return isSame ? this.devices.update(key, { subscription: undefined }) : undefined;
      }
      const mayPass = typeof outcome === "string" || outcome === 429 || outcome >= 500;
      if (!mayPass || pause === undefined) throw new Error(`${url.host}: ${outcome}`);
      await delay(pause);
    }
  }
}
