import type { Fix } from "../../../hint/refused_start.ts";
import { builtInHarness } from "../../../agents/harnesses.ts";
import { installCommand, loginCommand } from "../../../hint/agent_commands.ts";
import { shellOf } from "../../../hosts/host_shell.ts";
import { routeTo } from "../../../hosts/route.ts";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { removeIfPresent } from "../../../system/files.ts";
import { inert } from "../../../system/inert_text.ts";
import { shellJoin } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { confirm } from "../../terminal/confirm.ts";
import { withProgress } from "../code/with_progress.ts";
import { wrapSentences } from "../../output/sentences.ts";
import { wrapFailure } from "../../output/wrap_failure.ts";

/** Runs a refusal's suggestion: `unasked` for `--fix`, and otherwise if the person agrees. */
export async function fixStart(
  context: Context,
  refusal: Failure,
  fix: Fix,
  unasked: boolean,
): Promise<Session> {
  if (fix.blocked !== undefined) {
    throw unasked
      ? refusal.withFacts(
        { ...refusal.facts, fixBlocked: fix.blocked },
        `--fix stops because ${fix.blocked}. ${refusal.message}`,
      )
      : refusal;
  }
  const host = String(refusal.facts.host);
  const empty = await emptyFolderNote(context, host, fix);
  if (
    !unasked &&
    !await confirm(context, `${wrapFailure(refusal, context.io.size().columns, empty)}\nRun that now?`)
  ) {
    throw refusal.withFacts({}, "the session was not started");
  }
  const { action, changes } = fix;
  const told = [`fixing ${refusal.reason}`, ...changes, ...empty ? [empty] : []].join(". ");
  if ("ssh" in action) announce(context, `${told}. It starts on ${host} itself:`, shellJoin(action.ssh));
  else announce(context, told);
  const { call } = context.daemon;
  if ("start" in action) {
    const { start } = action;
    const starting = start.sync
      ? withProgress(context, (shell) => call("start", { ...start, ...shell }))
      : call("start", start);
    return (await starting).session;
  }
  const { stage } = action;
  if (stage) await withProgress(context, (shell) => call("stage", { ...stage, ...shell }));

  using _wait = context.waitingFor(`${host} to start the agent`, 5000);
  const summary = (await context.daemon.call("hosts", {})).hosts.find(({ name }) => name === host)!;
  const input = action.input === undefined ? undefined : (await Deno.open(action.input)).readable;
  await shellOf(summary).run(action.ssh.at(-1)!, input).catch((error) => {
    const harness = failedWith(error, "harness.not_installed", "agent.auth_required") &&
      builtInHarness(error.facts.harness);
    if (!harness || !harness.npmPackage) throw error;
    const cure = error.reason === "harness.not_installed" ? installCommand : loginCommand;
    throw error.withFacts({ ...error.facts, try: cure(routeTo(summary), harness.name).line });
  });
  if (action.input !== undefined) removeIfPresent(action.input);
  return (await context.daemon.call("info", { session: action.ref })).session;
}

/** The sentence that says that the session starts in an empty folder, if it does. */
async function emptyFolderNote({ daemon }: Context, host: string, fix: Fix): Promise<string | undefined> {
  const { note, unlessFound } = fix.emptyFolder ?? {};
  if (unlessFound === undefined) return note;
  const prefix = unlessFound.replace(/(?<=.)(\/\.?)+$/, "");
  try {
    return (await daemon.call("folders", { host, prefix })).folders.includes(prefix) ? undefined : note;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    return `If ${host} has no ${prefix}, it starts in a new, empty folder`;
  }
}

/** Says what is about to be done: wrapped at a terminal, and otherwise as one notice. */
function announce(context: Context, text: string, ...command: string[]): void {
  const { io, json } = context;
  if (json || !io.isTerminal("stderr")) return context.notice([text, ...command].join(" "));
  context.say([...wrapSentences(inert(`acpmux: ${text}`), io.size().columns), ...command].join("\n"));
}
