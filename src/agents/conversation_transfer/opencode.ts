/**
 * opencode's conversations, which are in a database and go through its own `export` and `import` commands. Those
 * take one JSON document. Our file has a line for the conversation, and then one for each message.
 */
import { Failure } from "../../protocol/failure.ts";
import { removeIfPresent } from "../../system/files.ts";
import { inertQuote } from "../../system/inert_text.ts";
import { type ProgramResult, runProgram } from "../../system/run_program.ts";
import type { Launch } from "../environment.ts";
import { commandOf } from "../harnesses.ts";
import { importDocument, newConversationId } from "./opencode_document.ts";
import { invalid, parseRecord, readLines, type Records, writeNewFile, writeRecords } from "./records.ts";
import { type ConversationStorage, notStored, storageEnvironment } from "./storage.ts";

const COMMAND_TIMEOUT_MS = 120_000;
/** The file in a temporary folder that holds opencode's document. */
const DOCUMENT = "conversation.json";

export const opencodeStorage: ConversationStorage = {
  async export(launch, id, file) {
    if (!/^ses\w+$/.test(id)) throw notStored(launch, id);
    await inTemporaryFolder(async (cwd) => {
      // Into a file, because the document can be larger than memory should hold.
      const redirect = ["/bin/sh", "-c", `exec "$@" >${DOCUMENT}`, "sh"];
      const result = await run({ ...launch, cwd }, ["export", id], redirect);
      if (/Session not found/.test(result.stderr)) throw notStored(launch, id);
      if (result.code !== 0) throw commandFailure("export", result);
      await writeRecords(file, splitDocument(`${cwd}/${DOCUMENT}`));
    });
  },
  async import(launch, records) {
    const id = newConversationId();
    const remove = () => inTemporaryFolder((cwd) => run({ ...launch, cwd }, ["session", "delete", id]));
    await inTemporaryFolder(async (folder) => {
      await writeNewFile(`${folder}/${DOCUMENT}`, importDocument(records, id, launch.cwd));
      // The folder in which this runs becomes the conversation's.
      const result = await run(launch, ["import", `${folder}/${DOCUMENT}`]);
      if (result.code === 0 && result.stdout.includes(id)) return;
      await remove(); // It stores each message as it goes.
      throw result.timedOut
        ? commandFailure("import", result)
        : invalid(`opencode refused it${said(result)}`);
    });
    return {
      id,
      async undo() {
        const result = await remove();
        if (result.code !== 0 && !/Session not found/.test(result.stderr)) {
          throw commandFailure("delete", result);
        }
      },
    };
  },
};

/** Runs `use` with an empty, owner-only folder, in which opencode also finds no project's plugins. */
async function inTemporaryFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await Deno.makeTempDir({ prefix: "acpmux-" });
  try {
    return await use(folder);
  } finally {
    removeIfPresent(folder);
  }
}

function run(launch: Launch, args: string[], wrapper: string[] = []): Promise<ProgramResult> {
  const [program] = commandOf(launch.harness, launch.env.PATH ?? "");
  const options = { cwd: launch.cwd, env: storageEnvironment(launch), timeoutMs: COMMAND_TIMEOUT_MS };
  return runProgram([...wrapper, program!, ...args], options);
}

function said({ stderr }: ProgramResult): string {
  return stderr.trim() && inertQuote(`. The end of its stderr:\n${stderr.trim().slice(-500)}`);
}

function commandFailure(action: string, result: ProgramResult): Failure {
  const message = `opencode could not ${action} the conversation${said(result)}`;
  return new Failure(result.timedOut ? "agent.timeout" : "agent.error", message, { harness: "opencode" });
}

/**
 * The conversation and then each message of an exported document. opencode indents it, so each of them ends at the
 * first brace that is indented like its first line.
 */
async function* splitDocument(path: string): Records {
  let open: { end: string; text: string } | undefined;
  let found = false;
  for await (const line of readLines(path)) {
    if (!open) {
      const indent = line === '  "info": {' ? "  " : line === "    {" ? "    " : undefined;
      if (indent) open = { end: `${indent}}`, text: "{" };
    } else if (line.startsWith(open.end)) {
      const record = parseRecord(`${open.text}}`);
      if (!record) break;
      yield record;
      [open, found] = [undefined, true];
    } else open.text += line;
  }
  if (open || !found) {
    throw new Failure("agent.protocol", "opencode exported an unknown format", { harness: "opencode" });
  }
}
