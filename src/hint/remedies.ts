/** The command that helps with any other failure. It is built here, from what the caller asked, never by a host. */
import { installCommand, loginCommand } from "./agent_commands.ts";
import { builtInHarness } from "../agents/harnesses.ts";
import type { Failure } from "../protocol/failure.ts";
import type { Start } from "../protocol/methods.ts";
import type { Reason } from "../protocol/reasons.ts";
import { generateName, NAME_PATTERN, POLICIES, refOf, SETTINGS, splitRef } from "../protocol/vocabulary.ts";
import { closest } from "../system/closest.ts";
import { acpmux } from "../system/shell_words.ts";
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
} from "./commands.ts";
import { codeRemedy } from "./code_remedies.ts";
import { restraintFlags } from "./rule_commands.ts";
import { explainRefusedStart, hostPath } from "./refused_start.ts";
import { type Attempt, choicesIn, type FailedAttempt, type Remedy, run, whereItFailed } from "./attempt.ts";
import {
  refusedAllow,
  ruleElsewhere,
  rulesAsPerson,
  setAsPerson,
  unknownOption,
} from "./approval_remedies.ts";

const retry = ({ method, ref }: FailedAttempt) => method === "explain" ? run("retry", ref) : undefined;

/** What to do once the cause of a failed start or turn has been mended. */
const again = (s: FailedAttempt) => s.start ? here(typedArgs(s.start)) : retry(s)?.script;

const REMEDIES: Partial<Record<Reason, (situation: FailedAttempt) => Remedy | undefined>> = {
  "access.denied": ({ route, failure }) =>
    route && {
      script: onHost(route, [["acpmux", "token", "--peer"]]),
      message: `${failure.message}; give this link a peer token with acpmux host add --peer-token`,
    },
  "agent.auth_required": (s) => {
    const { harness } = s.failure.facts;
    if (typeof harness !== "string" || !NAME_PATTERN.test(harness)) return undefined;
    if (!builtInHarness(harness)?.login && (s.route || !s.harnesses?.[harness]?.login)) return undefined;
    return { script: loginCommand(s.route, harness), then: again(s) };
  },
  "agent.crashed": retry,
  "agent.error": retry,
  "agent.output_lost": retry,
  "agent.timeout": retry,
  "agent.value_unknown": (s) => {
    const { setting } = s.failure.facts;
    if (!s.start) return run("info", s.ref);
    const known = SETTINGS.find((name) => name === setting);
    if (known && s.start.preset && s.start[known] === undefined) {
      return run("preset", "ls", ...flag("--host", s.route?.name));
    }
    // A fork would get its source's value again if it named none.
    const meant = known &&
      (closest(s.start[known] ?? "", choicesIn(s.failure)) ?? (s.start.fork && choicesIn(s.failure)[0]));
    // The mode may have been meant to restrain the agent, so with another mode the prompt is a separate step.
    return known && startAgain({ ...s.start, [known]: meant }, known === "mode");
  },
  "cwd.unusable": (s) => {
    const folder = hostPath.safeParse(s.failure.facts.cwd).data;
    // A refusal by the guard has `fields`. Without them, the folder is that of a session which already exists.
    if (s.failure.facts.fields || !folder) return localStart(s);
    return { script: onHost(s.route, [["mkdir", "-p", folder]]), then: s.start && here(typedArgs(s.start)) };
  },
  "conversation.in_use": ({ route, failure: { facts: { name } } }) =>
    typeof name === "string" && NAME_PATTERN.test(name) ? run("info", refOf(route?.name, name)) : undefined,
  "conversation.not_found": (s) =>
    s.method === "native" ? run("attach", s.ref) : run("conversations", ...flag("--host", s.route?.name)),
  "harness.not_installed": (s) => {
    const harness = builtInHarness(s.failure.facts.harness);
    if (!harness?.npmPackage) {
      return { script: whereItFailed(s, ["acpmux", "harness", "ls"]), then: again(s) };
    }
    return { script: installCommand(s.route, harness.name), then: again(s) };
  },
  "harness.unknown": (s) => {
    const harness = closest(s.start?.harness ?? "", choicesIn(s.failure));
    if (s.start && (harness || s.start.command?.promptFromStdin)) {
      return startAgain({ ...s.start, harness, model: harness && s.start.model }, !harness);
    }
    return s.route?.servedAs === "remote"
      ? { script: whereItFailed(s, ["acpmux", "harness", "ls"]) }
      : run("harness", "ls", ...flag("--host", s.route?.name));
  },
  "host.link_lost": (s) => {
    if (s.start?.name) {
      const script = here(startOnlyArgs({ ...s.start, ensure: true }));
      return { script, then: promptScript(s.start, refOf(s.route?.name, s.start.name)) };
    }
    return s.name ? run("info", s.ref) : listing(s);
  },
  "host.version_skew": (s) =>
    s.route?.ssh
      ? run("host", "update", s.route.name)
      : { script: whereItFailed(s, ["acpmux", "daemon", "restart"]) },
  "mode.person_required": (s) => s.start ? localStart(s) : setAsPerson(s),
  "name.taken": nameTaken,
  "permission.ambiguous": () => run("pending"),
  "permission.not_pending": () => run("pending"),
  "permission.option_unknown": unknownOption,
  "permission.person_required": (s) => s.method === "allow" ? refusedAllow(s) : undefined,
  "policy.person_required": (s) => setAsPerson(s) ?? rulesAsPerson(s),
  "preset.unknown": (s) => {
    const preset = closest(s.start?.preset ?? "", choicesIn(s.failure));
    // Another preset may have another policy, so the prompt is a separate step.
    return s.start && preset
      ? startAgain({ ...s.start, preset }, true)
      : run("preset", "ls", ...s.route?.servedAs === "peer" ? ["--host", s.route.name] : []);
  },
  "prompt.not_found": ({ ref }) => run("queue", ref),
  "question.invalid_answer": ({ ref }) => run("pending", ref),
  "queue.full": ({ ref }) => run("queue", ref),
  "remote.cwd_missing": startInTerminal,
  "remote.cwd_outside_roots": startInTerminal,
  "remote.field_refused": (s) => setAsPerson(s) ?? startInTerminal(s),
  "remote.policy_refused": (s) => rulesAsPerson(s) ?? startInTerminal(s),
  "rule.invalid": () => run("help", "rules"),
  "rule.not_found": ruleElsewhere,
  "rule.unavailable": ({ ref, method, params }) =>
    method === "rule_add"
      ? run("rule", "ls", "--session", ref)
      : run("allow", ref, ...flag("--id", params.id as string | undefined)),
  "session.ambiguous": listing,
  "session.busy": ({ ref, failure: { facts } }) =>
    run(facts.native ? "info" : facts.pending ? "pending" : "wait", ref),
  "session.closed": ({ route, failure }) => {
    const { name } = failure.facts;
    return typeof name === "string" && NAME_PATTERN.test(name)
      ? run("ensure", name, ...flag("--host", route?.name), "-d")
      : undefined;
  },
  "session.not_found": listing,
  "session.reopen_refused": (s) =>
    s.start?.name === undefined ? undefined : {
      script: whereItFailed(s, [
        "acpmux",
        "ensure",
        s.start.name,
        "-d",
        ...restraintFlags((s.sent ?? s.start) as Start),
      ]),
      then: promptScript(s.start, refOf(s.route?.name, s.start.name)),
    },
  "store.damaged": (s) => ({ script: whereItFailed(s, ["acpmux", "doctor", "--repair"]) }),
  "turn.interrupted": retry,
  "worktree.not_repository": ({ start }) => start && startAgain({ ...start, worktree: false }, true),
};

/** The failure with the command that helps, where there is one. */
export function withRemedy(failure: Failure, attempt: Attempt): Failure {
  const { method, params, route } = attempt;
  const start = method === "start" ? params as Start : undefined;
  const refusal = start && route &&
    explainRefusedStart(failure, {
      asked: start,
      sent: attempt.sent as Start | undefined,
      route,
      saveSecrets: attempt.saveSecrets,
      repositoryHere: attempt.repositoryHere,
    });
  if (refusal) return refusal;

  const ref = typeof params.session === "string" ? params.session : "";
  const situation = { ...attempt, failure, start, ref, name: splitRef(ref).name };
  const usual = Object.hasOwn(REMEDIES, failure.reason) ? REMEDIES[failure.reason] : undefined;
  const remedy: Remedy | undefined = failure.facts.try === undefined
    ? codeRemedy(situation) ?? usual?.(situation)
    : undefined;
  // A prompt from stdin is in no shell's history, so some command has to carry it.
  const carried = remedy?.then ||
    remedy?.script?.steps.some(({ argv }) => argv.at(-1) === start?.command?.prompt?.at(-1));
  const retyped = start?.command?.promptFromStdin && !carried ? here(typedArgs(start)) : undefined;
  const suggested = remedy?.script !== undefined || !!failure.facts.try;
  const startsAgain = (script?: Script) =>
    script?.steps.some(({ argv }) => /^(new|ensure)$/.test(argv[1] ?? ""));
  const [script, then] = (suggested ? [remedy?.script, remedy?.then ?? retyped] : [retyped])
    .map((script) => start?.command?.secretsFromStdin && startsAgain(script) ? undefined : script);
  const reworded = !attempt.relayed || failure.reason === "permission.person_required";
  const message = reworded && remedy?.message || failure.message;
  const withHost = route && failure.facts.host === undefined && !remedy?.namesHost
    ? `on ${route.name}: ${message}`
    : message;
  return failure.withFacts({
    ...failure.facts,
    ...route && { host: route.name },
    ...script && { try: script.line, runOn: script.runOn },
    ...then && { then: then.line, thenOn: then.runOn },
    ...remedy?.approve && { approve: { try: remedy.approve.line, runOn: remedy.approve.runOn } },
  }, withHost);
}

function listing({ route }: FailedAttempt): Remedy {
  return run("ls", ...flag("--host", route?.name));
}

/** A local start with a missing folder, or a mode that only a person may name. */
function localStart({ start, failure, route }: FailedAttempt): Remedy | undefined {
  if (!start || route) return undefined;
  const { cause, cwd, noRepository, fields } = failure.facts;
  const mkdir = cause === "missing" ? [["mkdir", "-p", String(cwd)]] : [];
  const placed = cause === "unusable" ? { ...start, cwd: undefined, scratch: true } : start;
  const fixed = { ...placed, worktree: start.worktree && !noRepository };
  if (!(fields as string[] | undefined)?.includes("mode")) {
    const { script, then } = startAgain(fixed, cause === "unusable" || !!noRepository);
    return { script: mkdir.length > 0 ? andThen(here(...mkdir), script) : script, then };
  }
  const name = start.name ?? generateName(start.harness);
  const set = ["acpmux", "set", name, `mode=${start.mode}`];
  return {
    script: here(...mkdir, startOnlyArgs({ ...fixed, name, mode: undefined })),
    then: here(set, ...promptScript(start, name)?.steps.map(({ argv }) => argv) ?? []),
    message:
      `${failure.message}; start it in its asking mode, then set the mode (from a terminal, unless it asks too)`,
  };
}

/** A device's start that its own daemon has refused works in a terminal of that machine. */
function startInTerminal({ start, route, relayed, failure: { facts } }: FailedAttempt): Remedy | undefined {
  if (!start || route || relayed || facts.cause === "unusable") return undefined;
  const mkdir = facts.cause === "missing" ? [["mkdir", "-p", String(facts.cwd ?? start.cwd)]] : [];
  // In a terminal, a start that names neither would get the config's policy and the shell's folder.
  const policy = start.policy ?? POLICIES.find((policy) => policy === facts.policy) ??
    (start.preset ? undefined : "ask");
  return { script: here(...mkdir, startOnlyArgs({ ...start, policy, scratch: start.cwd === undefined })) };
}

function nameTaken({ start, params, failure, route, ref }: FailedAttempt): Remedy {
  if (!start) return run("rename", ref, generateName(String(params.name)));
  // To a link served as remote, the session with that name may not exist.
  if (failure.facts.hidden || start.fork) {
    return { script: here(typedArgs({ ...start, name: generateName(start.name) })) };
  }
  const existing = refOf(route?.name, start.name ?? "");
  const ensure = here(startOnlyArgs({ ...start, ensure: true }));
  return {
    script: ensure,
    then: promptScript({ ...start, command: start.command && { ...start.command, remove: false } }, existing),
    message: `${failure.message}; use that session with ensure or ${
      acpmux("attach", existing)
    }, or pick another name`,
  };
}
