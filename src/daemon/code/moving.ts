/**
 * Moving a session, as the daemon of the machine where that is typed does it. The source alone decides whether the
 * move was made, and the target takes no prompt until it has been told. This daemon notes each move before it begins,
 * and carries the decision from one to the other however long that takes.
 */
import { stableRef } from "../../client/follow.ts";
import type { CarriedSettings } from "../../protocol/code_shapes.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { Api, Params, Result, Start } from "../../protocol/methods.ts";
import { refOf } from "../../protocol/vocabulary.ts";
import { removeDrafts, removeIfPresent, replaceFile, syncToDisk } from "../../system/files.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { backoff, delay, within } from "../../system/waiting.ts";
import { scope } from "../methods/fleet.ts";
import { rulesForHost } from "../methods/start_rules.ts";
import { forPrepare } from "./sending.ts";
import type { RoutingRequest, Services } from "../services.ts";
import { carry, drop, type Machine, machineOf, Progress } from "./transfer.ts";

/** How long a caller whose move has failed waits to hear that it is over. */
const SETTLE_WAIT_MS = 3000;

/** A move as it is noted. `moved` is the source's decision, once that has been heard. */
interface MoveRecord {
  id: string;
  source: string;
  target?: Machine;
  moved?: boolean;
}

type Overrides = Pick<Params<"move">, "name" | "policy" | "harness" | "model" | "shellEnv">;

function save({ home }: Services, record: MoveRecord): void {
  Deno.mkdirSync(home.moves, { recursive: true, mode: 0o700 });
  replaceFile(`${home.moves}/${record.id}.json`, JSON.stringify(record));
  syncToDisk(home.moves);
}

/** The start that carries a session on. What is `foreign` gets no policy of its own but `deny-all`. */
export function arrivalStart(
  carried: CarriedSettings,
  given: Overrides,
  host: Machine,
  foreign: boolean,
  request: RoutingRequest,
): Start {
  const harness = given.harness ?? carried.harness;
  const sameAgent = harness === carried.harness;
  return {
    ...carried,
    ...host !== undefined && rulesForHost(carried, request),
    host,
    name: given.name ?? carried.name,
    harness,
    model: given.model ?? (sameAgent && given.harness === undefined ? carried.model : undefined),
    effort: sameAgent && (given.harness ?? given.model) === undefined ? carried.effort : undefined,
    policy: given.policy ?? (foreign && carried.policy !== "deny-all" ? "ask" : carried.policy),
    shellEnv: host === undefined ? given.shellEnv : undefined,
    arrival: { foreign },
  };
}

/** Carries a move's decision to its target, asking the source for it first. It goes on until that has worked. */
async function finish(services: Services, call: Api, record: MoveRecord): Promise<Result<"move_land">> {
  const { id: moveId, source, target } = record;
  const { signal } = new AbortController();
  const reach = async (machine: Machine) => {
    const isUp = () =>
      machine === undefined ||
      services.hosts.all().some(({ name, connected }) => name === machine && connected);
    while (!await services.fleet.changed.until(isUp, 60_000));
  };
  for (let attempt = 0;; attempt++) {
    try {
      if (record.moved === undefined) {
        await reach(machineOf(source));
        const { moved } = await call("move_settle", { session: source, moveId }, signal);
        save(services, Object.assign(record, { moved }));
      }
      await reach(target);
      const landed = await call("move_land", { host: target, moveId, moved: record.moved! }, signal);
      removeIfPresent(`${services.home.moves}/${moveId}.json`);
      return landed;
    } catch (error) {
      if (attempt === 0) services.log(`cannot finish a move yet: ${messageOf(error)}`);
      await delay(backoff(attempt, 100, 30_000));
    }
  }
}

/** Finishes the moves that an earlier daemon began. */
export async function resumeMoves(services: Services, call: Api): Promise<void> {
  const { moves } = services.home;
  removeDrafts(moves);
  const records = entriesIn(moves).filter(({ name }) => name.endsWith(".json"));
  await Promise.all(
    records.map(({ name }) => finish(services, call, JSON.parse(Deno.readTextFileSync(`${moves}/${name}`)))),
  );
}

/** Moves a session. */
export async function move(params: Params<"move">, request: RoutingRequest): Promise<Result<"move">> {
  const { call } = request;
  const [from, target] = [machineOf(params.session), scope(params.to, request).hosts[0]?.name];
  const { depth } = params;
  using progress = new Progress(params.progressId);
  const offer = await call("move_offer", { session: params.session, depth, leaves: true });
  if (from === target) {
    throw new Failure("cli.bad_argument", `${offer.session.ref} is on ${target ?? "this machine"} already`);
  }
  const startOf = (settings: CarriedSettings) =>
    arrivalStart(settings, params, target, from !== undefined, request);
  const { haves } = await call("code_prepare", {
    host: target,
    start: forPrepare(startOf(offer.settings)),
    offers: offer.offers,
  });

  const [moveId, source] = [crypto.randomUUID(), stableRef(offer.session)];
  const record: MoveRecord = { id: moveId, source, target };
  save(request, record);
  const warnings: string[] = [];
  let problem: unknown;
  try {
    progress.set(offer.session.promptId === null ? "packing" : "waiting for the turn to end");
    const packed = await call("move_pack", { session: source, moveId, haves, depth });
    warnings.push(...packed.warnings);
    await carry(request, packed.parcel, { from, to: target, as: moveId }, progress);
    progress.set("starting the agent");
    const start = startOf({ ...packed.settings, name: offer.settings.name });
    const { session } = await call("start", {
      ...start,
      staged: moveId,
      startId: moveId,
      arrival: { ...start.arrival!, moveId },
    });
    request.signal.throwIfAborted();
    const to = { ref: refOf(target, session.name), by: Deno.hostname() };
    const { moved, kept } = await call(
      "move_settle",
      { session: source, moveId, to },
      new AbortController().signal,
    );
    record.moved = moved;
    if (!moved) throw new Failure("turn.cancelled", "the move was called off at its source");
    if (kept !== undefined) warnings.push(`its folder ${kept} stays${from ? ` on ${from}` : ""}`);
    save(request, record);
  } catch (error) {
    problem = error;
    await drop(request, target, moveId);
  }

  const landed = await within(problem ? SETTLE_WAIT_MS : 10 * SETTLE_WAIT_MS, finish(request, call, record));
  if (landed?.session) return { session: landed.session, from: offer.session.ref, warnings };
  if (problem && (landed || record.moved === false)) throw problem;
  const cause = problem ? `${messageOf(problem)}. ` : "";
  throw new Failure(
    "session.moving",
    `${cause}The move is unfinished: nothing is lost, and it ends by itself once the daemons have met again`,
  );
}
