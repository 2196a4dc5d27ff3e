/** What `apply`, `sync`, `pull` and `undo` do. */
import { failedWith } from "../../../protocol/failure.ts";
import type { Params, Result } from "../../../protocol/methods.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { parseCount } from "../../framework/values.ts";
import { describeFiles } from "../../output/changed_files.ts";
import { styleOf } from "../../output/style.ts";
import { confirm } from "../../terminal/confirm.ts";
import { parseTurn } from "./print_diff.ts";
import { withProgress } from "./with_progress.ts";

/** Says each warning on stderr. With `--json` they are in the result. */
export function sayWarnings(context: Context, warnings: string[]): void {
  for (const warning of warnings) context.say(`acpmux: ${inertLine(warning)}`);
}

function printMerged(context: Context, { session, ...merged }: Result<"sync">, nothing: string): void {
  const { files, conflicts, warnings, checkpoint } = merged;
  const undo = checkpoint === undefined ? undefined : acpmux("undo", session.ref, "--to", String(checkpoint));
  context.print(
    { ref: session.ref, ...merged, undo },
    () => describeFiles(files, styleOf(context.io, "stdout")),
  );
  if (files.length + conflicts.length === 0) context.say(nothing);
  sayWarnings(context, [
    ...conflicts.length > 0 ? [`resolve the conflicts in ${conflicts.join(", ")}`] : [],
    ...warnings,
  ]);
  if (undo) context.say(inertLine(`To take this back: ${undo}`));
}

/** Merges a session's changes in. A person is shown the hooks and settings among them, and asked. */
export async function applyWork(
  context: Context,
  session: string,
  { cwd = ".", markers, settings }: { cwd?: string; markers: boolean; settings: boolean },
): Promise<void> {
  const attempt = (agreed: Pick<Params<"apply">, "settings" | "only">) =>
    withProgress(
      context,
      (shell) =>
        context.daemon.call("apply", { session, cwd: context.path(cwd), markers, ...agreed, ...shell }),
    );
  const applied = await attempt({ settings }).catch(async (error) => {
    const asks = failedWith(error, "permission.person_required") && error.facts.host === undefined &&
      context.interactive &&
      (await context.daemon.greeting()).human === "person";
    if (!asks) throw error;
    const only = error.facts.files as string[];
    const listed = only.map((file) => `  ${inertLine(file)}\n`).join("");
    const question = `These are hooks, settings or ignored files, which can act unasked:\n${listed}` +
      `${inertLine(acpmux("diff", session))} shows them. Change them too?`;
    if (!await confirm(context, question)) throw error;
    return await attempt({ settings: true, only });
  });
  const { ref, changes } = applied.session;
  const again = changes?.files ? ` To have all its changes again: ${acpmux("diff", ref)} | git apply` : "";
  printMerged(context, applied, inertLine(`${ref} has nothing new.${again}`));
  if (applied.settings.length > 0) {
    sayWarnings(context, [`changed hooks, settings or ignored files: ${applied.settings.join(", ")}`]);
  }
}

/** Merges this checkout's later changes into a session. */
export async function syncWork(
  context: Context,
  session: string,
  { cwd = ".", markers, copy }: { cwd?: string; markers: boolean; copy: string[] },
): Promise<void> {
  const synced = await withProgress(
    context,
    (shell) => context.daemon.call("sync", { session, cwd: context.path(cwd), markers, copy, ...shell }),
  );
  printMerged(context, synced, `${synced.session.ref} has all your changes.`);
}

/** Puts a session's commits on a branch, and prints that. */
export async function pullWork(
  context: Context,
  ref: string,
  flags: { cwd?: string; branch?: string },
): Promise<void> {
  const params = { session: ref, cwd: context.path(flags.cwd ?? "."), branch: flags.branch };
  const { session, branch, commit, warnings } = await withProgress(
    context,
    (shell) => context.daemon.call("pull", { ...params, ...shell }),
  );
  context.print({ ref: session.ref, branch, commit, warnings }, () => inertLine(branch));
  sayWarnings(context, warnings);
}

/** Puts a session's files back, and says how to take that back. */
export async function undoWork(
  context: Context,
  ref: string,
  flags: { turn?: string; to?: string },
): Promise<void> {
  using _wait = context.waitingFor("the files to be put back", 5000);
  const params = { session: ref, turn: parseTurn(flags.turn), to: parseCount("--to", flags.to) };
  const { session, checkpoint, ...undone } = await context.daemon.call("undo", params);
  const { files, turn = 0, warnings } = undone;
  const redo = acpmux("undo", session.ref, "--to", String(checkpoint));
  context.print({ ref: session.ref, ...undone, checkpoint, redo }, () => {
    const earlier = turn > 1
      ? `; ${acpmux("undo", session.ref, "--turn", String(turn - 1))} goes further back`
      : "";
    if (files.length === 0) return `The files are already as they were then${earlier}.`;
    return `${describeFiles(files, styleOf(context.io, "stdout"))}\nTo take this back: ${redo}`;
  });
  sayWarnings(context, warnings);
}
