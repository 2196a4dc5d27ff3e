/** Changing rules from the command line: through the daemon, or for a host's own, through a person's ssh. */
import { onHost } from "../../../hint/commands.ts";
import { ruleCommands } from "../../../hint/rule_commands.ts";
import { fromHost } from "../../../hosts/link.ts";
import { routeTo } from "../../../hosts/route.ts";
import { Failure, messageOf } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import { RULE_METHODS } from "../../../protocol/methods/rules.ts";
import { checkRules } from "../../../protocol/rule_syntax.ts";
import type { Rules } from "../../../protocol/shapes.ts";
import { isObject, refOf } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { commandOnOneLine } from "../../output/requests.ts";
import { dialledHost, tooOld } from "../../terminal/run_in_terminal.ts";
import type { Skipped } from "./claude_settings.ts";
import type { Scope } from "./scope_flags.ts";

export { readClaudeRules } from "./claude_settings.ts";

type Change = Result<"rule_add">;

/** Adds or removes rules. */
export async function changeRules(
  context: Context,
  method: "rule_add" | "rule_remove",
  { host, ...scope }: Scope,
  rules: Rules,
): Promise<Change> {
  if (host === undefined) return await context.daemon.call(method, { ...scope, rules });
  if (method === "rule_add") checkRules(rules);
  const route = routeTo(await dialledHost(context, host));
  if (route.firstRelease) throw tooOld(route, "rule");
  const commands = ruleCommands(method, rules, scope);
  if (commands.length === 0) return { rules: [], unenforced: [], warnings: [], later: [] };
  if (!route.ssh || (await context.daemon.greeting()).human !== "person") {
    const { line, runOn } = onHost(route, commands, { terminal: true, folder: scope.cwd });
    const how = route.ssh
      ? "a person has to type the command in a terminal"
      : "type the command in a terminal there";
    const facts = { host, try: line, runOn };
    throw new Failure(
      "policy.person_required",
      `the rules of ${host} are changed on ${host} itself; ${how}`,
      facts,
    );
  }
  const script = onHost(route, commands.map((argv) => [...argv, "--json"]), {
    terminal: true,
    folder: scope.cwd,
  });
  const changes = await overSsh(context, host, script.steps[0]!.argv);
  const all = <K extends keyof Change>(key: K) =>
    changes.flatMap((change): Change[K][number][] => change[key]);
  const later = all("later").map((name) => refOf(host, name));
  return {
    rules: all("rules"),
    unenforced: [...new Set(all("unenforced"))],
    warnings: all("warnings"),
    later,
  };
}

/** Runs the commands with a terminal on the host, where their errors come mixed with their results. */
async function overSsh({ io }: Context, host: string, [program = "", ...args]: string[]): Promise<Change[]> {
  const failed = (why: string) =>
    new Failure("ssh.failed", inertLine(`ssh to ${host} failed: ${why}`), {
      host,
      try: acpmux("host", "doctor", host),
    });
  const options = { args, stdin: "inherit", env: io.environment(), clearEnv: true } as const;
  const { code, stdout, stderr } = await Promise.try(() => new Deno.Command(program, options).output())
    .catch((error) => Promise.reject(failed(messageOf(error))));
  const text = new TextDecoder();
  const printed = text.decode(stdout).split("\n").flatMap((line): unknown[] => {
    try {
      return [JSON.parse(line.slice(line.indexOf("{")))];
    } catch {
      return []; // The host's shell may print anything as it starts.
    }
  });
  const { error } = printed.filter(isObject).find((value) => "error" in value) ?? {};
  if (error) {
    const failure = fromHost(Failure.fromWire(error, "host.error"));
    throw failure.withFacts(
      { ...failure.facts, host, try: acpmux("rule", "ls", "--host", host) },
      `on ${host}: ${failure.message}`,
    );
  }
  const changes = printed.flatMap((value) => RULE_METHODS.rule_add.result.safeParse(value).data ?? []);
  if (code === 0 && changes.length > 0) return changes;
  throw failed((text.decode(stdout) + text.decode(stderr)).trim().slice(-500));
}

/** Prints each rule that was added or removed, and where a change does not hold yet. */
export function printChange(context: Context, what: string, change: Change & { skipped?: Skipped[] }): void {
  const lines = change.rules.map(({ decision, rule, scope, of }) =>
    inertLine(
      `${what} ${decision} ${commandOnOneLine(rule)} (${of === undefined ? scope : `${scope} ${of}`})`,
    )
  );
  context.print(change, () => lines.join("\n"));
  for (const warning of change.warnings) context.notice(inertLine(warning));
  if (change.later.length === 0) return;
  context.notice(
    inertLine(
      `for what ${change.later.join(", ")} may do without asking, the change holds from the next prompt on`,
    ),
  );
}
