/** Choosing the machine for `--host auto`. */
import { availableParallelism } from "node:os";
import { may, principalFor } from "../guard/authority.ts";
import { failedWith, Failure } from "../protocol/failure.ts";
import type { Params, Result, Start } from "../protocol/methods.ts";
import { within } from "../system/waiting.ts";
import { forPrepare } from "./code/sending.ts";
import { startForHost } from "./methods/start_plan.ts";
import type { Request, RoutingRequest } from "./services.ts";

/** About what an agent takes. */
const AGENT_BYTES = 300 << 20;
/** For this long a start counts against its machine, whose own figures do not show it yet. */
const RESERVED_MS = 30_000;
const ASK_MS = 5000;

type Room = Result<"room">;

/** The latest choices. `host` is null for this machine. */
let placed: { host: string | null; name?: string; at: number }[] = [];

/** This machine's figures. */
export function room(_: unknown, { sessions }: Request): Room {
  const { available, free } = Deno.systemMemoryInfo();
  return {
    memory: available || free,
    cores: availableParallelism(),
    load: Deno.loadavg()[0] ?? 0,
    turns: sessions.open().filter(({ summary }) => summary.status === "running").length,
  };
}

/** How much room a machine has: its free memory, times its share of a core for one more agent. */
export function scoreOf({ memory, cores, load, turns }: Room, reserved: number): number {
  return Math.max(memory - reserved * AGENT_BYTES, 1) * cores / (1 + load + turns + reserved);
}

function describe({ memory, cores, load, turns }: Room): string {
  const running = `${turns} running turn${turns === 1 ? "" : "s"}`;
  return `${(memory / 2 ** 30).toFixed(1)} GiB free, load ${load.toFixed(1)} on ${cores} cores, ${running}`;
}

/** A machine's figures, if it would accept the start. @throws {Failure} Its reason for not doing so. */
async function consider(name: string | null, asked: Start, request: RoutingRequest): Promise<Room> {
  const host = name === null ? undefined : request.hosts.named(name);
  if (host && !host.mayBeUp) {
    throw new Failure("host.unreachable", host.summary().error?.message ?? "it is down");
  }
  const start = host ? await startForHost({ ...asked, host: host.name }, host, request) : asked;
  const figures = await request.call("room", { host: host?.name });
  await request.call("code_prepare", {
    host: host?.name,
    start: forPrepare({ ...start, cwd: undefined, copy: undefined, depth: undefined }),
    offers: [],
  });
  return figures;
}

/** Picks the machine with most room among those that would accept a start. */
export async function place(
  { start: asked }: Params<"place">,
  request: RoutingRequest,
): Promise<Result<"place">> {
  const parent = asked.viaTools ? request.sessions.resolve(asked.parent ?? "", false).spec : undefined;
  const start = { ...asked, viaTools: undefined, policy: asked.policy ?? parent?.policy };
  const staysHere = parent && !may(principalFor(parent.startedBy), "reachHosts");
  const names = staysHere ? [] : request.hosts.all().map(({ name }) => name);
  if (start.ensure) {
    const { sessions } = await request.call("list", { fresh: true, all: true });
    const found = sessions.find(({ name, movedTo }) => name === start.name && !movedTo);
    if (found) return { host: found.host, why: `${found.ref} exists` };
  }
  if (!start.sync && !start.scratch) {
    throw new Failure(
      "cli.bad_argument",
      "--host auto needs --sync or --scratch, since a folder is on one machine only",
    );
  }
  const outcomes = await Promise.all([null, ...names].map(async (host) => {
    const asking = consider(host, start, request).catch((error) => Failure.from(error));
    return {
      host,
      outcome: await (host === null ? asking : within(ASK_MS, asking)) ??
        new Failure("host.unreachable", "it did not answer in time"),
    };
  }));
  // Nothing is awaited from here on, so each of a burst sees the choices before it.
  placed = placed.filter(({ at }) => performance.now() - at < RESERVED_MS);
  const fitting = outcomes.flatMap(({ host, outcome }) =>
    outcome instanceof Failure ? [] : [{
      host,
      figures: outcome,
      score: scoreOf(outcome, placed.filter((one) => one.host === host).length),
    }]
  ).sort((a, b) => b.score - a.score);
  const reasons = outcomes.flatMap(({ host, outcome }) =>
    outcome instanceof Failure
      ? [{ host: host ?? "local", reason: outcome.reason, message: outcome.message }]
      : []
  );
  const twin = start.ensure && placed.find(({ name }) => name === start.name);
  if (twin) return { host: twin.host, why: `${start.name} is being started there` };
  const [best] = fitting;
  if (!best) {
    // A mistake in the start itself is the same everywhere.
    const own = outcomes[0]!.outcome;
    if (failedWith(own, "rule.invalid", "rpc.invalid_params")) throw own;
    const lines = reasons.map(({ host, message }) => `\n  ${host}: ${message}`).join("");
    throw new Failure("host.none_fits", `no machine can take the start:${lines}`, {
      hosts: reasons,
      try: "acpmux host ls",
    });
  }
  placed.push({ host: best.host, name: start.name, at: performance.now() });
  const others = reasons.map(({ host, reason }) => `${host} (${reason})`).join(", ");
  const lead = fitting.length > 1 ? `it has the most room of ${fitting.length}` : "no other fits";
  return {
    host: best.host,
    why: `${lead}: ${describe(best.figures)}${others && `; passed over: ${others}`}`,
  };
}
