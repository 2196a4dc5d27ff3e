/** The methods for hosts that are down, and for choosing a host. They are loaded when one is first called. */
import { readReply } from "../../client/read_reply.ts";
import { seesSharedOnly } from "../../guard/access.ts";
import type { MANY_METHODS } from "../../protocol/methods/many.ts";
import { splitRef } from "../../protocol/vocabulary.ts";
import { place, room } from "../placement.ts";
import type { Handlers, RoutingRequest, Services } from "../services.ts";
import { Outbox } from "./outbox.ts";

const MAX_REPLY_LENGTH = 1 << 20;

/** The daemon's outbox, which is opened the first time. */
export function outboxOf(services: Services): Outbox {
  return services.offline.outbox ??= new Outbox(services);
}

export const MANY_HANDLERS: Handlers<keyof typeof MANY_METHODS, RoutingRequest> = {
  place,
  room,

  outbox_add(params, request) {
    request.hosts.named(splitRef(params.session).host ?? "");
    return outboxOf(request).add(params);
  },
  outbox: (params, request) => outboxOf(request).list(params),

  cached({ session: ref }, { hosts, offline }) {
    const { host: name, name: typed } = splitRef(ref);
    const host = name === null ? undefined : hosts.named(name);
    const session = host?.connected ? undefined : host?.lastHeardOf(typed);
    return { cached: session && { ...offline.heard.about(host!, session), session } };
  },

  async reply({ session: ref, limit = MAX_REPLY_LENGTH }, { sessions, principal, call }) {
    const session = sessions.resolve(ref, seesSharedOnly(principal)).summary;
    if (!session.lastTurn) return { session };
    const [{ promptId, stopReason }, most] = [session.lastTurn, Math.min(limit, MAX_REPLY_LENGTH)];
    const reply = await readReply(call, session.sessionId, session.lastTurn, most);
    return {
      session,
      turn: {
        promptId,
        stopReason,
        reply: reply.slice(0, most),
        truncated: reply.length > most || undefined,
      },
    };
  },
};
