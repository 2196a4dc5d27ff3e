/** A refused `--sync` start on a host that no ssh leads to. Its files can only come over the link. */
import type { HostRoute } from "../hosts/route.ts";
import { Failure } from "../protocol/failure.ts";
import type { Start } from "../protocol/methods.ts";
import { generateName, type Policy, refOf } from "../protocol/vocabulary.ts";
import { here, onHost, promptScript, startOnlyArgs, typedArgs } from "./commands.ts";
import { ruleCommands } from "./rule_commands.ts";

/** The refusal with the start that is accepted, and what a person then types on the host. */
export function explainRefusedSync(
  failure: Failure,
  { fields, servedAs, policy: theirs }: { fields: string[]; servedAs: string; policy?: Policy },
  { asked, sent = asked, route }: { asked: Start; sent?: Start; route: HostRoute },
): Failure {
  const [host, refused] = [route.name, `${route.name} refused the start: ${failure.message}`];
  if (servedAs === "remote") {
    const { line, runOn } = onHost(route, [["acpmux", "token", "--peer"]]);
    const message =
      `${refused}. Code is sent only by a peer: give this link the peer token with acpmux host add --peer-token`;
    return new Failure(failure.reason, message, { host, fields, servedAs, try: line, runOn });
  }
  const name = sent.name ?? generateName(sent.harness);
  const policy = fields.includes("policy") ? sent.policy ?? theirs : undefined;
  const later = ["policy", "allow", "share"];
  const dropped = fields.filter((field) => !later.includes(field));
  const start: Start = {
    ...sent,
    ...Object.fromEntries(fields.map((field) => [field, undefined])),
    ...policy && { policy: "ask" },
    name,
    command: sent.command &&
      { ...sent.command, verb: sent.ensure ? "ensure" : "new", detach: true, remove: false, sendFlags: [] },
  };
  const settings = [
    ...policy ? [`policy=${policy}`] : [],
    ...fields.includes("share") ? ["shared=true"] : [],
  ];
  const commands = [
    ...settings.length > 0 ? [["acpmux", "set", name, ...settings]] : [],
    ...fields.includes("allow") ? ruleCommands("rule_add", { allow: sent.allow }, { session: name }) : [],
  ];
  const there = commands.length > 0 ? onHost(route, commands) : undefined;
  // A prompt may run at once, since it only asks more until then. It waits where the session lacks something.
  const prompt = dropped.length > 0 ? promptScript(sent, refOf(host, name)) : undefined;
  const first = here(dropped.length > 0 ? startOnlyArgs(start) : typedArgs(start));
  const changes = [
    ...dropped.length > 0 ? [`It goes without ${dropped.join(", ")}`] : [],
    ...there ? [`It starts asking; then type \`${there.line}\` in a terminal on ${host}`] : [],
  ];
  const notes = [
    ...changes,
    ...prompt ? [`Once it has started, \`${prompt.line}\` here gives it the prompt`] : [],
  ];
  const then = there ?? prompt;
  return new Failure(failure.reason, `${[refused, ...notes].join(". ")}; instead: ${first.line}`, {
    host,
    fields,
    servedAs,
    try: first.line,
    then: then?.line,
    thenOn: then?.runOn,
    steps: [first, there, prompt].flatMap((script) => script?.steps ?? []),
    fix: {
      changes,
      blocked: prompt && `the prompt would run without ${dropped.join(", ")}`,
      action: { start: { ...start, command: undefined, relay: undefined } },
    },
  });
}
