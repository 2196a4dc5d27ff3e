/** What `move`, `import` and `export --archive` do. */
import { failedWith } from "../../../protocol/failure.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { START_OPTIONS } from "../../../protocol/start_options.ts";
import type { Policy } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { parseCount } from "../../framework/values.ts";
import { offerRelease } from "../turn/release_queue.ts";
import { sayWarnings } from "./merge_work.ts";
import { describeBytes, withProgress } from "./with_progress.ts";

interface ArrivalFlags {
  name?: string;
  harness?: string;
  policy?: Policy;
}

function settingsFrom(flags: ArrivalFlags) {
  const { harness, model } = START_OPTIONS;
  return { name: flags.name, policy: flags.policy, harness: harness.read(flags), model: model.read(flags) };
}

async function printArrived(
  context: Context,
  arrived: Session,
  more: { from?: string; warnings?: string[] },
): Promise<void> {
  const warnings = [...more.warnings ?? [], ...arrived.warnings ?? []];
  sayWarnings(context, warnings);
  const session = arrived.held && context.interactive ? await offerRelease(context, arrived.ref) : arrived;
  context.print({ ...session, from: more.from, warnings }, () => session.ref);
  if (session.held) {
    context.say(
      `acpmux: its queue runs only once a person has seen it: ${acpmux("queue", session.ref, "--release")}`,
    );
  }
  if (context.io.isTerminal("stderr")) {
    context.say(inertLine(`${session.harness} runs in ${session.cwd} under ${session.policy}.`));
  }
}

/** Moves a session, and prints its new name. */
export async function moveSession(
  context: Context,
  ref: string,
  to: string,
  flags: ArrivalFlags & { depth?: string },
): Promise<void> {
  const params = { session: ref, to, depth: parseCount("--depth", flags.depth), ...settingsFrom(flags) };
  const { session, ...more } = await withProgress(
    context,
    (shell) => context.daemon.call("move", { ...params, ...shell }),
  ).catch((error) => {
    if (!failedWith(error, "daemon.disconnected")) throw error;
    throw error.withFacts(
      error.facts,
      `${error.message}. Nothing is lost: the next daemon finishes the move, or calls it off`,
    );
  });
  await printArrived(context, session, more);
}

/** Starts a session from an archive. */
export async function importSession(
  context: Context,
  file: string,
  flags: ArrivalFlags & { host?: string },
): Promise<void> {
  const params = { file: context.path(file), host: flags.host, ...settingsFrom(flags) };
  const { session } = await withProgress(
    context,
    (shell) => context.daemon.call("import", { ...params, ...shell }),
  );
  await printArrived(context, session, {});
}

/** Writes a session's archive. */
export async function exportSession(
  context: Context,
  ref: string,
  archive: string,
  depth: string | undefined,
): Promise<void> {
  const params = { session: ref, file: context.path(archive), depth: parseCount("--depth", depth) };
  const { session, size, warnings } = await withProgress(
    context,
    (shell) => context.daemon.call("export", { ...params, ...shell }),
  );
  context.print({ ref: session.ref, file: params.file, size, warnings }, () => "");
  sayWarnings(context, warnings);
  context.say(
    `Wrote ${inertLine(archive)} (${
      describeBytes(size)
    }). It holds the code, the conversation and any files of --copy.`,
  );
}
