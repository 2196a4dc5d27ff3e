/** Turns a host's refusal of a start into the command that works. Pure, apart from naming the session. */
import * as z from "zod";
import type { HostRoute } from "../hosts/route.ts";
import { Failure } from "../protocol/failure.ts";
import type { Params, Start } from "../protocol/methods.ts";
import { startOptionNamed } from "../protocol/start_options.ts";
import { approves, generateName, isGiven, POLICIES, refOf } from "../protocol/vocabulary.ts";
import { inertLine } from "../system/inert_text.ts";
import {
  andThen,
  flag,
  here,
  onHost,
  promptScript,
  type Script,
  startAgain,
  startOnlyArgs,
  typedArgs,
  withSecretsFrom,
} from "./commands.ts";
import { explainRefusedSync } from "./refused_sync.ts";
import { olderHostReason } from "./older_host.ts";

const START_REASONS = /^remote\.(cwd_missing|cwd_outside_roots|(policy|mode|field|harness)_refused)$/;

/** A path from a host that can stand in a suggestion. */
export const hostPath = z.string().max(4096).startsWith("/").refine((path) => inertLine(path) === path);

/** What a host says of its refusal is data: a part that is not what it should be is left out. */
const hostFacts = z.object({
  fields: z.array(z.string().regex(/^[\w.]{1,80}$/)).max(20).optional().catch(undefined),
  servedAs: z.enum(["peer", "remote"]).catch("remote"),
  cause: z.enum(["missing", "unusable"]).optional().catch("unusable"),
  roots: z.array(hostPath).max(1000).optional().catch(undefined),
  tryCwd: hostPath.optional().catch(undefined),
  cwd: hostPath.optional().catch(undefined),
  rootable: z.boolean().optional().catch(undefined),
  noRepository: z.boolean().optional().catch(undefined),
  /** The policy that comes from the host's preset, or from the session that is forked. */
  policy: z.enum(POLICIES).optional().catch(undefined),
});
type Refusal = z.infer<typeof hostFacts> & { reason: string; fields: string[] };

/** What `--fix` does about a refusal. */
export interface Fix {
  /** How the session differs from the one asked for. */
  changes: string[];
  /** The sentence that says that it starts in an empty folder. It is untrue if the host has `unlessFound`. */
  emptyFolder?: { note: string; unlessFound?: string };
  /** Why it must not be done without the user reading it. */
  blocked?: string;
  action: { start: Start } | { ssh: string[]; ref: string; input?: string; stage?: Staging };
}

/** The work that is sent ahead, for a start on the host itself. */
type Staging = Pick<Params<"stage">, "host" | "id" | "cwd" | "copy" | "depth">;

/** A start that a host has refused. */
export interface RefusedStart {
  /** As the caller gave it, and as the host got it, with this machine's preset filled in. */
  asked: Start;
  sent?: Start;
  route: HostRoute;
  /** Keeps secrets in a file for a command to read, and returns its path. */
  saveSecrets?(secrets: object): string;
  /** The folder on this machine that a path names, if that is in a repository. */
  repositoryHere?(cwd: string): string | undefined;
}

/** The options that a command takes to a host only if they came from its flags. */
const EXTRAS = ["env", "mcpServers", "additionalDirectories"];

/** The start that will be accepted. */
interface Plan {
  start: Start;
  where: "here" | "host";
  /** It runs in another folder than the one asked for. */
  moved: boolean;
  notes: string[];
  /** The file that has the start's variables, MCP servers and system prompt, which then are not in `start`. */
  secretsFile?: string;
  stage?: Staging;
}

/** The refusal with its `try`; undefined when the failure is not a refused start. */
export function explainRefusedStart(failure: Failure, refused: RefusedStart): Failure | undefined {
  const { asked, route } = refused;
  const older = failure.reason === "host.error" ? olderHostReason(failure.message) : undefined;
  if (!older && !START_REASONS.test(failure.reason)) return undefined;
  const reason = older ?? failure.reason;
  const reported = hostFacts.parse(failure.facts);
  const refusal = {
    ...reported,
    // A host may only say where its own `~` is.
    cwd: /^~(\/|$)/.test(asked.cwd ?? "") && reported.cwd?.endsWith(asked.cwd!.slice(1))
      ? reported.cwd
      : undefined,
    reason,
    fields: reported.fields ?? [/cwd|policy|mode|harness|field/.exec(reason)![0]],
  };

  if (
    asked.sync &&
    (refusal.servedAs === "remote" || !route.ssh && refusal.fields.some((field) => field !== "mode"))
  ) {
    return explainRefusedSync(failure, refusal, refused);
  }
  const plan = older ? planForOlder(asked, route) : planFor(refusal, refused);
  if (plan.where === "host" || asked.command?.prompt) plan.start.name ??= generateName(asked.harness);
  const ref = refOf(route.name, plan.start.name ?? "");
  const { first, then } = scriptsFor(plan, ref, route);

  const changes = [
    ...plan.notes,
    ...asked.mode === undefined ? [] : ["The session starts in its asking mode"],
  ];
  const trySync = syncInstead(refusal, refused);
  const notes = [
    ...changes,
    ...trySync
      ? [`That folder is a repository here, and --sync would send it as it stands: \`${trySync}\``]
      : [],
    ...plan.where === "host" ? [`It has to be started on ${route.name}; drive it from here as ${ref}`] : [],
    ...then ? [`Once it has started, \`${then.line}\` here gives it the prompt`] : [],
    ...first.runOn ? [`Type what follows on ${route.name}, not here`] : [],
  ];
  const message = [`${route.name} refused the start: ${failure.message}`, ...notes].join(". ");
  const fix: Fix = {
    changes,
    emptyFolder: older || asked.sync ? undefined : emptyFolder(plan, refusal, asked, route),
    blocked: fixObstacle(plan, asked, first),
    action: fixAction(plan, ref, route, !older),
  };
  const { rootable: _rootable, noRepository: _noRepository, ...shown } = refusal;
  return new Failure(reason, `${message}; instead: ${first.line}`, {
    ...shown,
    host: route.name,
    try: first.line,
    trySync,
    runOn: first.runOn,
    then: then?.line,
    steps: [...first.steps, ...then?.steps ?? []],
    fix,
  });
}

/** The start that sends the refused folder from here, where that is possible. */
function syncInstead(
  { fields, servedAs }: Refusal,
  { asked, route, repositoryHere }: RefusedStart,
): string | undefined {
  const cwd = asked.cwd !== undefined && fields.includes("cwd") && servedAs === "peer" &&
    !route.firstRelease &&
    !asked.sync && (asked.fork ?? asked.resume) === undefined && repositoryHere?.(asked.cwd);
  return cwd
    ? here(typedArgs({ ...asked, cwd, sync: true, worktree: undefined, mode: undefined })).line
    : undefined;
}

function planFor(refusal: Refusal, { asked, sent = asked, route, saveSecrets }: RefusedStart): Plan {
  const { servedAs, fields, reason } = refusal;
  // A worktree needs a repository, which no folder that is yet to be made has.
  const noWorktree = !!asked.worktree &&
    (!!refusal.noRepository || !!refusal.cause || asked.cwd === undefined);
  const changed = { mode: undefined, worktree: asked.worktree && !noWorktree };
  // A conversation belongs with its folder, so no other is put in its place.
  const movable = !changed.worktree && (asked.fork ?? asked.resume) === undefined;
  const fromHere = servedAs === "peer" && reason !== "remote.field_refused" &&
    fields.every((field) => field === "mode" || field === "cwd" && movable);
  const plan = fromHere
    ? planFromHere(refusal, { ...asked, ...changed }, route)
    : asked.sync
    ? planStaged(refusal, { ...sent, ...changed }, route)
    : planOnHost(refusal, { ...sent, ...changed }, route);
  const { env, mcpServers, storeEnv, systemPrompt } = plan.start;
  const secrets = { ...storeEnv && { env, mcpServers }, systemPrompt };
  if (!fromHere && route.ssh && saveSecrets && Object.values(secrets).some(isGiven)) {
    plan.secretsFile = saveSecrets(secrets);
    plan.start = { ...plan.start, env: undefined, mcpServers: undefined, systemPrompt: undefined };
  }
  if (!noWorktree) return plan;
  return {
    ...plan,
    moved: true,
    notes: [...plan.notes, "It goes without --worktree, for want of a repository"],
  };
}

function planFromHere(refusal: Refusal, asked: Start, route: HostRoute): Plan {
  if (!refusal.fields.includes("cwd")) {
    return { start: asked, where: "here", moved: false, notes: [] };
  }
  const { tryCwd, cause, reason, rootable } = refusal;
  const notes = [`The folder becomes ${tryCwd ?? "a new scratch folder"}`];
  const original = refusal.cwd ?? asked.cwd;
  if (original && reason === "remote.cwd_outside_roots" && cause !== "unusable" && rootable !== false) {
    const admit = onHost(route, [["acpmux", "root", "add", original]]);
    notes.push(
      `To admit ${original}, run \`${admit.line}\`${admit.runOn ? ` on ${route.name}` : ""} and try again`,
    );
  }
  return { start: { ...asked, cwd: tryCwd }, where: "here", moved: true, notes };
}

function planOnHost(refusal: Refusal, asked: Start, route: HostRoute): Plan {
  const cwd = refusal.cause === "unusable" ? undefined : refusal.cwd ?? asked.cwd;
  const moved = cwd === undefined && asked.cwd !== undefined;
  const share = asked.share || refusal.servedAs === "remote";
  const flagless = refusal.fields.filter((field) =>
    field !== "fork" && !startOptionNamed(field)?.flag ||
    EXTRAS.includes(field) && isGiven(asked[field]) && !asked.storeEnv
  );
  const hasSource = (asked.fork ?? asked.resume) !== undefined;
  return {
    where: "host",
    moved,
    // The policy is spelled, so that the host's default cannot widen it.
    start: {
      ...asked,
      host: undefined,
      cwd,
      scratch: !cwd && (!hasSource || moved || asked.scratch),
      share,
      policy: asked.policy ?? ((asked.preset ?? asked.fork) === undefined ? undefined : refusal.policy) ??
        "ask",
      // Nothing there tells the host that a person is asking, and the files of `--mcp` are here.
      questions: asked.questions || asked.showsQuestions && !route.firstRelease,
      command: asked.command && { ...asked.command, mcp: undefined },
    },
    notes: [
      ...moved ? ["The folder becomes a new scratch folder"] : [],
      ...flagless.length > 0 ? [`It goes without ${flagless.join(", ")}`] : [],
      ...refusal.servedAs === "remote" ? ["With --share, every holder of the host's token can drive it"] : [],
    ],
  };
}

/** The work goes over the link, as for any peer, and the user's own ssh then starts a session in it. */
function planStaged(refusal: Refusal, { cwd = ".", copy, depth, ...asked }: Start, route: HostRoute): Plan {
  const plan = planOnHost({ ...refusal, cwd: undefined }, { ...asked, sync: undefined }, route);
  const stage = { host: route.name, id: crypto.randomUUID(), cwd, copy, depth };
  return { ...plan, start: { ...plan.start, scratch: false, staged: stage.id }, stage };
}

function stageScript({ host, id, cwd, copy = [], depth }: Staging): Script {
  const flags = [
    ...flag("--host", host),
    ...flag("--cwd", cwd),
    ...copy.flatMap((glob) => flag("--copy", glob)),
  ];
  return here(["acpmux", "stage", id, ...flags, ...flag("--depth", depth?.toString())]);
}

/** An older host judged the mode before the folder, so nothing is known of the folder or of its flags. */
function planForOlder(asked: Start, route: HostRoute): Plan {
  const { harness, model, name, policy = "ask" } = asked;
  const update = route.ssh ? `; acpmux host update ${route.name} brings it up to date` : "";
  return {
    where: "host",
    // It runs wherever that shell starts, which is no folder that the user has named.
    moved: true,
    start: { harness, model, name, policy, command: asked.command && { ...asked.command, json: false } },
    notes: [`It runs an older acpmux, so the command names no folder and no newer flag${update}`],
  };
}

function scriptsFor(
  { start, where, moved, secretsFile, stage }: Plan,
  ref: string,
  route: HostRoute,
): { first: Script; then?: Script } {
  const prompt = promptScript(start, ref);
  // A prompt is held back where it cannot travel, or would run in a folder that the user has not seen.
  const holdPrompt = moved || !!start.command?.promptFromStdin;
  if (where === "here") {
    const { script: first, then } = startAgain(start, holdPrompt);
    return { first, then };
  }
  const there = startOnHost(start, route, secretsFile);
  const starts = secretsFile === undefined ? there : withSecretsFrom(secretsFile, there);
  const first = stage ? andThen(stageScript(stage), starts) : starts;
  if (!prompt || holdPrompt || first.runOn) return { first, then: prompt };
  return { first: andThen(first, prompt) };
}

function startOnHost(start: Start, route: HostRoute, secretsFile?: string): Script {
  const mkdir = start.cwd === undefined ? [] : [["mkdir", "-p", start.cwd]];
  const args = [...startOnlyArgs(start), ...secretsFile === undefined ? [] : ["--secrets-from-stdin"]];
  return onHost(route, [...mkdir, args], { folder: start.cwd });
}

/** The suggestion's start alone, so that `--fix` can go on with the prompt as the typed command would have. */
function fixAction(
  { start, where, secretsFile, stage }: Plan,
  ref: string,
  route: HostRoute,
  json: boolean,
): Fix["action"] {
  if (where === "here") return { start: { ...start, command: undefined, relay: undefined } };
  const { steps } = startOnHost({ ...start, command: { verb: "new", json } }, route, secretsFile);
  return { ssh: steps[0]!.argv, ref, input: secretsFile, stage };
}

/** Says so when the session would start in a folder that is made for it, although one was named. */
function emptyFolder({ start }: Plan, refusal: Refusal, asked: Start, route: HostRoute): Fix["emptyFolder"] {
  if (asked.cwd === undefined) return undefined;
  const named = refusal.cwd ?? asked.cwd;
  if (start.cwd === undefined) return { note: `It starts in an empty folder instead of ${named}` };
  const isNamed = start.cwd === named || start.cwd === asked.cwd;
  const note = isNamed
    ? `${route.name} has no ${named}, so it starts in a new, empty folder of that name`
    : `It starts in a new, empty folder instead of ${named}`;
  // A refusal says whether a folder exists only of the one that it refuses.
  if (!isNamed || !refusal.fields.includes("cwd")) return { note, unlessFound: start.cwd };
  return refusal.cause === "missing" ? { note } : undefined;
}

/** Why `--fix` must not run the suggestion by itself. */
function fixObstacle(plan: Plan, asked: Start, first: Script): string | undefined {
  if (first.runOn) return `the command has to be typed on ${first.runOn}`;
  if (asked.mode !== undefined && approves(plan.start.policy ?? "ask")) {
    return `without --mode ${asked.mode}, ${plan.start.policy} would approve what that mode holds back`;
  }
  if (plan.moved && asked.command?.prompt) {
    return "the prompt would run in another folder than the one you named";
  }
}
