/** Files with one JSON object on each line, which are read and written a line at a time. */
import { Failure } from "../../protocol/failure.ts";
import { nestsDeeperThan } from "../../protocol/json_depth.ts";
import { MAX_AGENT_DEPTH, MAX_MESSAGE_BYTES } from "../../protocol/limits.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { removeIfPresent } from "../../system/files.ts";
import { LineSplitter, LineTooLong } from "../../system/line_splitter.ts";

export type JsonObject = Record<string, unknown>;
export type Records = AsyncIterable<JsonObject>;

/** The failure for a file that is not a conversation. `why` must not quote the file, which is untrusted. */
export function invalid(why: string): Failure {
  return new Failure("archive.invalid", `cannot read the agent's conversation: ${why}`);
}

/** Those of an object's fields that are named; none for any other value. */
export function pick(value: unknown, names: readonly string[]): JsonObject {
  if (!isObject(value)) return {};
  return Object.fromEntries(names.filter((name) => name in value).map((name) => [name, value[name]]));
}

/** Whether a value of unknown type is one of these words. */
export function isOneOf(value: unknown, words: readonly string[]): boolean {
  return typeof value === "string" && words.includes(value);
}

/** The lines of a file that are not blank. One whose name ends in `.zst` is unpacked if `unpack` is set. */
export async function* readLines(file: string, unpack = false): AsyncGenerator<string> {
  const splitter = new LineSplitter(MAX_MESSAGE_BYTES);
  const chunks = unpack && file.endsWith(".zst") ? await unpacked(file) : (await Deno.open(file)).readable;
  const hasText = (line: string) => line.trim() !== "";
  try {
    for await (const chunk of chunks) yield* splitter.push(chunk).filter(hasText);
    yield* splitter.push(new TextEncoder().encode("\n")).filter(hasText);
  } catch (error) {
    throw error instanceof LineTooLong ? invalid(`a line has over ${MAX_MESSAGE_BYTES >> 20} MiB`) : error;
  }
}

async function unpacked(file: string): Promise<AsyncIterable<Uint8Array>> {
  const [{ createReadStream }, { pipeline }, { createZstdDecompress }] = await Promise.all([
    import("node:fs"),
    import("node:stream"),
    import("node:zlib"),
  ]);
  return pipeline(createReadStream(file), createZstdDecompress(), () => {}); // Its reader gets any error.
}

/** The object that a line holds; undefined when it holds anything else. */
export function parseRecord(line: string): JsonObject | undefined {
  if (nestsDeeperThan(line, MAX_AGENT_DEPTH)) return undefined;
  try {
    const value: unknown = JSON.parse(line);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The records of an exported file. @throws {Failure} At a line that is not one. */
export async function* readRecords(file: string): Records {
  for await (const line of readLines(file)) {
    const record = parseRecord(line);
    if (!record) throw invalid("a line is not a JSON object");
    yield record;
  }
}

/** The records of an agent's own file. Like the agent, it passes over a line that a crash has cut short. */
export async function* storedRecords(file: string): Records {
  for await (const line of readLines(file, true)) {
    const record = parseRecord(line);
    if (record) yield record;
  }
}

/** Writes the new, owner-only file `path`, and removes it again if that fails. */
export async function writeNewFile(path: string, texts: AsyncIterable<string>): Promise<void> {
  using file = await Deno.open(path, { write: true, createNew: true, mode: 0o600 });
  try {
    for await (const text of texts) {
      let bytes = new TextEncoder().encode(text);
      while (bytes.length > 0) bytes = bytes.subarray(await file.write(bytes));
    }
    await file.sync();
  } catch (error) {
    removeIfPresent(path);
    throw error;
  }
}

/** Writes records to the new, owner-only file `path`. */
export function writeRecords(path: string, records: Records): Promise<void> {
  async function* lines() {
    for await (const record of records) yield `${JSON.stringify(record)}\n`;
  }
  return writeNewFile(path, lines());
}
