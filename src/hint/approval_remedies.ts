/** The commands that help when an answer to a request, or a change of what is allowed, has been refused. */
import type { Params } from "../protocol/methods.ts";
import { closest } from "../system/closest.ts";
import { acpmux } from "../system/shell_words.ts";
import { flag, here, onHost } from "./commands.ts";
import { ruleCommands } from "./rule_commands.ts";
import { choicesIn, type FailedAttempt, type Remedy, run, whereItFailed } from "./attempt.ts";

/** A change of settings that takes a person on the session's machine. */
export function setAsPerson(s: FailedAttempt): Remedy | undefined {
  if (s.method !== "set") return undefined;
  const { session: _session, tags = {}, ...settings } = s.params as Params<"set">;
  const pairs = [
    ...Object.entries(settings).filter(([, value]) => value !== undefined),
    ...Object.entries(tags).map(([key, value]) => [`tag.${key}`, value ?? ""]),
  ];
  const script = whereItFailed(s, [
    "acpmux",
    "set",
    s.name,
    ...pairs.map(([key, value]) => `${key}=${value}`),
  ], true);
  const sharing = s.failure.reason === "remote.field_refused";
  if (!s.route || s.human !== "person" && !sharing) {
    return { script, message: `${s.failure.message}; a person has to type the command in a terminal` };
  }
  // The caller is the right one, and only the machine is wrong.
  const change = sharing
    ? `the sharing of ${s.name} can be changed`
    : s.failure.reason === "mode.person_required"
    ? `${s.name} can be put into "${settings.mode}", not an asking mode,`
    : `${s.name} can be widened to ${settings.policy}`;
  const how = script.runOn ? "Type the command in a terminal there" : "This command goes there through ssh";
  return { script, namesHost: true, message: `${change} only on ${s.route.name} itself. ${how}` };
}

/** A change of rules that takes a person on the machine that has them. */
export function rulesAsPerson(s: FailedAttempt): Remedy | undefined {
  const { method, params, failure, route, name } = s;
  let commands: string[][];
  if (method === "allow") {
    const { id, always, rules } = params as Params<"allow">;
    // What a host proposes is not put into a command, so it proposes it again there.
    const edited = (rules ?? []).flatMap((rule) => flag("--rule", rule));
    commands = [[
      "acpmux",
      "allow",
      name,
      ...flag("--id", id),
      "--always",
      ...always === "folder" ? ["--folder"] : [],
      ...edited,
    ]];
  } else if (method === "rule_add" || method === "rule_remove") {
    const { rules, cwd } = params as Params<"rule_add">;
    commands = ruleCommands(method, rules, { session: name || undefined, cwd });
  } else return undefined;
  const script = onHost(route, commands, { terminal: true });
  const how = script.runOn
    ? `Type the command in a terminal on ${script.runOn}`
    : s.human === "person"
    ? "This command goes there through ssh"
    : "A person has to type the command in a terminal";
  return { script, message: `${failure.message}. ${how}` };
}

/** Removes a rule from the scope that has it, if this machine has said which, and otherwise lists the rules. */
export function ruleElsewhere(
  { ref, route, params, failure: { facts: { scope, of } } }: FailedAttempt,
): Remedy {
  const { rules, cwd } = params as Params<"rule_remove">;
  if (route || scope !== "machine" && scope !== "folder") {
    return run("rule", "ls", ...flag("--session", ref || undefined), ...flag("--cwd", cwd));
  }
  return { script: here(...ruleCommands("rule_remove", rules, { cwd: of as string | undefined })) };
}

/** Says where a person can approve, and suggests denying. */
export function refusedAllow(s: FailedAttempt): Remedy {
  const { failure, params, route, ref, name, human } = s;
  const id = flag("--id", params.id as string | undefined);
  const onlyThere = failure.facts.servedAs === "remote";
  const session = onlyThere ? name : ref;
  const allow = ["allow", session, ...id, ...flag("--option", params.optionId as string | undefined)];
  const where = onlyThere ? ` on ${route?.name ?? "the session's host"} itself` : "";
  const type = `type ${acpmux(...allow)} or ${acpmux("attach", session)} in a terminal${where}`;
  const byPerson = onlyThere && human === "person";
  return {
    ...run("deny", ref, ...id),
    approve: onHost(onlyThere ? route : undefined, [["acpmux", ...allow]], { terminal: true }),
    namesHost: byPerson,
    message: [
      byPerson
        ? `${type}. A link without a peer token cannot approve`
        : `only a person may allow a request: ${type}`,
      "The request is still pending",
      "A session that should not ask gets its policy when it starts (--policy)",
      `${acpmux("deny", ref, ...id)} rejects the request; it is not a retry`,
    ].join(". "),
  };
}

/** An "always" is suggested only where it is the one way to allow, or is what the caller was spelling. */
export function unknownOption({ failure, method, params, ref }: FailedAttempt): Remedy | undefined {
  if (method !== "allow" && method !== "deny") return undefined;
  const { id, optionId } = params as Params<"allow">;
  const request = [ref, ...flag("--id", id)];
  const choices = choicesIn(failure);
  if (failure.facts.question !== undefined) return run("pending", ref);
  const meant = optionId === undefined ? choices[0] : closest(optionId, choices);
  if (meant === undefined) {
    return method === "deny" || choices.length === 0 ? run("deny", ...request) : run("pending", ref);
  }
  return {
    ...run(method, ...request, ...flag("--option", meant)),
    message: optionId === undefined
      ? `${failure.message}. The agent offers only "always", which also allows later requests like this one`
      : undefined,
  };
}
