/** The methods that are about many sessions, here and on the hosts. */
import { seesSharedOnly } from "../../guard/access.ts";
import { may } from "../../guard/authority.ts";
import { withRemedy } from "../../hint/remedies.ts";
import type { Host } from "../../hosts/host.ts";
import { Failure } from "../../protocol/failure.ts";
import { PAGE_BYTES, POLL_MS } from "../../protocol/limits.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import type { FLEET_METHODS } from "../../protocol/methods/fleet.ts";
import type { Reader } from "../../protocol/reader.ts";
import { Encoded } from "../../protocol/rpc.ts";
import type { Session } from "../../protocol/shapes.ts";
import { refOf, splitRef, STATUSES } from "../../protocol/vocabulary.ts";
import { nextRevision } from "../../sessions/revision.ts";
import { within } from "../../system/waiting.ts";
import type { Handlers, Request } from "../services.ts";

/** How long a call to every host waits for the slowest. */
const ASK_HOSTS_MS = 3000;
const SEARCH_HOSTS_MS = 10_000;
const DEFAULT_HITS = 50;
/** Large, so that a list is seldom cut while it changes. */
const LIST_PAGE_BYTES = 8 << 20;

/** Which daemons a call asks. `local` names this machine alone, unless a host is called that. */
export function scope(
  host: string | undefined,
  { principal, hosts }: Request,
): { here: boolean; hosts: Host[] } {
  if (!may(principal, "reachHosts")) return { here: true, hosts: [] };
  if (host === undefined) return { here: true, hosts: hosts.all() };
  const here = host === "local" && !hosts.all().some(({ name }) => name === host);
  return { here, hosts: here ? [] : [hosts.named(host)] };
}

function ownSessions({ sessions, principal }: Request, allClosed = false): Session[] {
  return sessions.list(allClosed).filter(({ shared }) => shared || !seesSharedOnly(principal));
}

/** Every session on a host, closed ones too, which its mirror does not hold. */
export async function allSessionsOn(host: Host, signal: AbortSignal): Promise<Session[]> {
  const sessions: Session[] = [];
  for (let offset: number | null = 0; offset !== null;) {
    const page: Result<"list"> = await host.call("list", { all: true, offset }, signal);
    sessions.push(...page.sessions);
    offset = page.sessions.length > 0 ? page.next : null;
  }
  return sessions;
}

async function sessionsOn(host: Host, all: boolean, fresh: boolean, signal: AbortSignal): Promise<Session[]> {
  if (!host.mayBeUp || !all && !fresh) return host.sessions();
  const asking = all ? allSessionsOn(host, signal) : host.sync(signal).then(() => undefined);
  return await within(ASK_HOSTS_MS, asking.catch(() => undefined)) ?? host.sessions();
}

function matches(session: Session, { status, tags = [] }: Params<"list">, reader: Reader): boolean {
  return (status === undefined || reader.status(session) === status) && tags.every((tag) => {
    const [key = "", value] = tag.split(/=(.*)/s);
    return Object.hasOwn(session.tags, key) && (value === undefined || session.tags[key] === value);
  });
}

/** Who needs a person first, then the most recently active. */
function byUrgency(a: Session, b: Session): number {
  const rank = STATUSES.indexOf(a.status) - STATUSES.indexOf(b.status);
  return rank || (a.updatedAt > b.updatedAt ? -1 : a.updatedAt < b.updatedAt ? 1 : 0);
}

/** A session that changes gets a new summary, so each is written once. */
const written = new WeakMap<Session, string>();

/** The JSON of as many sessions from the start as fill a page. */
function page(sessions: Session[], bytes: number): string[] {
  const parts: string[] = [];
  for (let size = 0; size < bytes && parts.length < sessions.length;) {
    const session = sessions[parts.length]!;
    parts.push(written.getOrInsertComputed(session, () => JSON.stringify(session)));
    size += parts.at(-1)!.length;
  }
  return parts;
}

export const FLEET_HANDLERS: Handlers<Exclude<keyof typeof FLEET_METHODS, "prune">> = {
  async list(params, request) {
    const { fleet, signal } = request;
    if (params.after !== undefined) {
      await fleet.changed.until(() => fleet.stamp !== params.after, POLL_MS, signal);
    }
    const { here, hosts } = scope(params.host, request);
    // A fresh answer from one named host is that host's own, or its failure.
    if (params.fresh && params.host !== undefined) await hosts[0]?.sync(signal);
    const all = !!params.all || params.status === "closed";
    const elsewhere = await Promise.all(hosts.map((host) => sessionsOn(host, all, !!params.fresh, signal)));
    const offset = params.offset ?? 0;
    const found = [...here ? ownSessions(request, all) : [], ...elsewhere.flat()]
      .filter((session) => matches(session, params, request.reader)).sort(byUrgency).slice(offset);
    const parts = page(found, LIST_PAGE_BYTES);
    const next = parts.length < found.length ? offset + parts.length : null;
    const omitted = here && !all && !params.status && !seesSharedOnly(request.principal)
      ? request.sessions.omitted()
      : 0;
    const refused = may(request.principal, "reachHosts") && request.offline.outbox?.refused || [];
    const undelivered = refused.length > 0 ? `,"undelivered":${JSON.stringify(refused)}` : "";
    return new Encoded(
      `{"sessions":[${
        parts.join(",")
      }],"omitted":${omitted},"next":${next},"stamp":${fleet.stamp}${undelivered}}`,
    );
  },

  async changes({ since, wait }, request) {
    const { sessions, fleet, signal } = request;
    const changed = () => ownSessions(request).filter(({ revision }) => revision > since);
    if (wait) {
      await fleet.changed.until(
        () => sessions.membershipRevision > since || changed().length > 0,
        POLL_MS,
        signal,
      );
    }
    const found = changed().sort((a, b) => a.revision - b.revision);
    const parts = page(found, PAGE_BYTES);
    const more = parts.length < found.length;
    const ids = sessions.membershipRevision > since
      ? ownSessions(request).map(({ sessionId }) => sessionId)
      : null;
    const next = more ? found[parts.length - 1]!.revision : nextRevision();
    return new Encoded(
      `{"sessions":[${parts.join(",")}],"ids":${JSON.stringify(ids)},"next":${next},"more":${more}}`,
    );
  },

  async search({ host: only, text, limit = DEFAULT_HITS }, request) {
    const { here, hosts } = scope(only, request);
    const unreachable: string[] = [];
    const elsewhere = hosts.map(async (host) => {
      const ask = () => host.call("search", { text, limit }, request.signal);
      const found = only
        ? await ask()
        : host.mayBeUp && await within(SEARCH_HOSTS_MS, ask().catch(() => undefined));
      if (!found) unreachable.push(host.name);
      return found ? found.hits.slice(0, limit) : [];
    });
    const own = here ? request.sessions.index.search(text, seesSharedOnly(request.principal), limit) : [];
    // Scores do not compare across hosts, so their hits are interleaved by rank.
    const ranked = (await Promise.all([own, ...elsewhere])).flatMap((hits) =>
      hits.map((hit, rank) => ({ hit, rank }))
    );
    return {
      hits: ranked.sort((a, b) => a.rank - b.rank).slice(0, limit).map(({ hit }) => hit),
      unreachable,
    };
  },

  lease({ host, sessionId }, { leases, principal }) {
    leases.add(refOf(host, sessionId), principal.pid);
    return {};
  },

  explain({ session, error }, { hosts, config }) {
    const { host } = splitRef(session);
    const attempt = {
      method: "explain",
      harnesses: error.data.reason === "agent.auth_required" ? config.current.harnesses : undefined,
      params: { session },
      route: host === null ? undefined : hosts.named(host).route,
    } as const;
    return { error: withRemedy(Failure.fromWire(error, "agent.error"), attempt).toWire() };
  },
};
