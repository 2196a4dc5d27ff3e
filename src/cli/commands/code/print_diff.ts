/** Printing a session's changes. The patch is read in chunks, so its size costs no memory unless it goes into JSON. */
import { chunksOfPatch } from "../../../client/read_patch.ts";
import { Failure } from "../../../protocol/failure.ts";
import type { Result } from "../../../protocol/methods.ts";
import { inert, inertLine } from "../../../system/inert_text.ts";
import { badArgument } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { describeFiles } from "../../output/changed_files.ts";
import { type Style, styleOf } from "../../output/style.ts";

/** A longer patch cannot be one string of JSON. */
const MAX_JSON_BYTES = 128 << 20;

/** Reads the value of `--turn`. */
export function parseTurn(text: string | undefined): number | "last" | undefined {
  if (text === undefined || text === "last") return text;
  if (!/^[1-9]\d{0,8}$/.test(text)) {
    throw badArgument(`--turn takes a turn's number, from 1, or last, not "${text}"`);
  }
  return Number(text);
}

/** Prints the patch, or with `stat` the list of files. */
export async function printDiff(
  context: Context,
  ref: string,
  turn: string | undefined,
  stat: boolean,
): Promise<void> {
  const { io, json } = context;
  const wait = context.waitingFor("the files to be compared", 5000);
  const result = await context.daemon.call("diff", { session: ref, turn: parseTurn(turn), patch: !stat })
    .finally(() => wait[Symbol.dispose]());
  const { session, files, warnings } = result;
  for (const warning of warnings) context.say(`acpmux: ${inertLine(warning)}`);
  if (files.length === 0) {
    context.say(`${session.ref} has changed nothing${turn === undefined ? "" : " in that turn"}.`);
  }
  const style = styleOf(io, "stdout");
  if (stat || json) {
    const patch = stat ? {} : await wholePatch(context, result);
    return context.print({ ref: session.ref, files, ...patch, warnings }, () => describeFiles(files, style));
  }
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let [rest, inHeader] = ["", false];
  for await (const chunk of chunksOfPatch(context.daemon.call, result)) {
    if (!io.isTerminal("stdout")) {
      io.out(chunk);
      continue;
    }
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop()!;
    io.out(
      lines.map((line) => {
        inHeader = line.startsWith("diff --git ") || inHeader && !line.startsWith("@@");
        return `${paintOf(line, inHeader, style)(inert(line.replace(/\r$/, "")))}\n`;
      }).join(""),
    );
  }
}

function paintOf(line: string, inHeader: boolean, style: Style): (text: string) => string {
  if (inHeader) return style.bold;
  return line[0] === "+" ? style.green : line[0] === "-" ? style.red : line[0] === "@" ? style.cyan : String;
}

/** The patch as text. If it is not UTF-8, which JSON cannot hold, its bytes come too. */
async function wholePatch(
  context: Context,
  result: Result<"diff">,
): Promise<{ patch: string; patchBase64?: string }> {
  if ((result.patch?.size ?? 0) > MAX_JSON_BYTES) {
    const message = `the patch is larger than the ${
      MAX_JSON_BYTES >> 20
    } MiB that go into JSON; use --stat, or a pipe without --json`;
    throw new Failure("message.too_large", message);
  }
  const bytes = await new Blob(
    await Array.fromAsync(chunksOfPatch(context.daemon.call, result)) as BlobPart[],
  ).bytes();
  try {
    return { patch: new TextDecoder("utf-8", { fatal: true }).decode(bytes) };
  } catch {
    return { patch: new TextDecoder().decode(bytes), patchBase64: bytes.toBase64() };
  }
}
