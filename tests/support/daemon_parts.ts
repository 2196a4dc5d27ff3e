/** A daemon's parts in memory, for tests of dispatch and connections that need no process. */
import { principalFor } from "../../src/guard/authority.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { Reader } from "../../src/protocol/reader.ts";

/** A valid session, with these fields changed. */
export function sessionLike(fields = {}) {
  return {
    sessionId: "id-1",
    name: "job",
    host: null,
    ref: "job",
    harness: "demo",
    model: null,
    effort: null,
    cwd: "/work",
    policy: "ask",
    mode: null,
    status: "ready",
    shared: false,
    tags: {},
    queued: 0,
    lastSeq: 0,
    createdAt: "2026-01-01T00:00:00.000Z",
    updatedAt: "2026-01-01T00:00:00.000Z",
    pid: null,
    branch: null,
    promptId: null,
    lastTurn: null,
    title: null,
    lastLine: null,
    plan: null,
    usage: null,
    pending: [],
    revision: 1,
    ...fields,
  };
}

/** An event with its fields in the order in which they are stored. */
export function eventLike(seq, fields) {
  return { seq, at: "2026-01-01T00:00:00.000Z", promptId: null, ...fields };
}

/** Two channels, each of which receives what the other sends. */
export function channelPair() {
  const queues = [0, 1].map(() => {
    let controller;
    const messages = new ReadableStream({ start: (given) => void (controller = given) });
    return { messages, controller };
  });
  let open = true;
  return [0, 1].map((side) => ({
    messages: queues[side].messages,
    send: (message) => open && queues[1 - side].controller.enqueue([message]),
    congestion: () => undefined,
    close() {
      if (open) queues.forEach(({ controller }) => controller.close());
      open = false;
      return Promise.resolve();
    },
  }));
}

/**
 * Services with the session `job`, which is not shared, and the host `box`. `forwarded` gathers what the host is
 * sent, and `leased` the processes for which a start ran under a lease.
 */
export function fakeServices({ events = [], hostAnswers = () => ({}) } = {}) {
  const [forwarded, leased] = [[], []];
  const job = {
    spec: { mcpServers: [], additionalDirectories: [] },
    record: { state: {} },
    summary: sessionLike({ lastSeq: events.length }),
    readEvents: () => ({ json: JSON.stringify(events), next: events.length }),
  };
  const box = {
    name: "box",
    route: { name: "box", ssh: null, program: ["acpmux"], servedAs: "peer" },
    sessions: () => [sessionLike({ name: "far", host: "box", ref: "box/far" })],
    call(method, params) {
      forwarded.push([method, JSON.parse(JSON.stringify(params))]);
      return Promise.try(hostAnswers, method);
    },
  };
  const refuse = (reason) => {
    throw new Failure(reason, "there is none");
  };
  return {
    forwarded,
    leased,
    log() {},
    config: { current: { rules: {}, folderRules: {} } },
    home: { user: "/nowhere" },
    restrictionsFor: () => ({}),
    offline: {},
    fleet: { stamp: 1 },
    sessions: {
      resolve: (ref, sharedOnly) => ref === "job" && !sharedOnly ? job : refuse("session.not_found"),
    },
    hosts: { all: () => [box], named: (name) => name === "box" ? box : refuse("host.unknown") },
    leases: {
      add() {},
      start(params, pid, signal, start) {
        leased.push(pid);
        return start(params, signal);
      },
    },
  };
}

/** A request by a role, from the process 42. */
export function requestBy(role, services) {
  const { signal } = new AbortController();
  return { ...services, principal: principalFor(role, 42), reader: Reader.CURRENT, signal };
}
