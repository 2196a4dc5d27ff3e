/**
 * The one file in which code travels, and which `export --archive` writes: a line that gives the format's version,
 * the parts one after another, a manifest in JSON that says where each part is, and a line with the manifest's size.
 */
import { createHash } from "node:crypto";
import * as z from "zod";
import { Failure, messageOf } from "../protocol/failure.ts";
import { nestsDeeperThan } from "../protocol/json_depth.ts";
import { MAX_REPLY_BYTES, MAX_REPLY_DEPTH, MAX_TRANSFER_BYTES } from "../protocol/limits.ts";
import { count, describeIssue } from "../protocol/shapes.ts";
import { chunksOfFile, writeWhole } from "../system/chunks.ts";
import { inertLine } from "../system/inert_text.ts";

const FORMAT = 1;
const TRAILER_BYTES = 14;
const encode = (text: string) => new TextEncoder().encode(text);

/** Where some bytes are in a parcel. */
export const part = z.object({ at: count, size: count, sha256: z.string().regex(/^[\da-f]{64}$/) });
export type Part = z.infer<typeof part>;

/** The failure for more than one transfer takes. `hasHistory`: sending fewer commits may help. */
export function tooLarge(what: string, hasHistory: boolean): Failure {
  const way = hasHistory
    ? "--depth 1 leaves out the history"
    : "--depth 1 leaves out only history, so have git ignore the large files";
  const message = `${what} more than the ${MAX_TRANSFER_BYTES / 2 ** 30} GiB that one transfer takes; ${way}`;
  return new Failure("code.too_large", message, { limit: MAX_TRANSFER_BYTES, hasHistory });
}

/** Writes a new parcel. */
export class ParcelWriter implements Disposable {
  readonly #file: Deno.FsFile;
  #size: number;

  constructor(path: string) {
    this.#file = Deno.openSync(path, { write: true, createNew: true, mode: 0o600 });
    this.#size = this.#file.writeSync(encode(`acpmux archive ${FORMAT}\n`));
  }

  /** Adds a part. Parts are added one at a time. */
  async add(content: string | AsyncIterable<Uint8Array>): Promise<Part> {
    const [at, hash] = [this.#size, createHash("sha256")];
    for await (const chunk of typeof content === "string" ? [encode(content)] : content) {
      if ((this.#size += chunk.length) > MAX_TRANSFER_BYTES) throw tooLarge("this is", true);
      hash.update(chunk);
      await writeWhole(this.#file, chunk);
    }
    return { at, size: this.#size - at, sha256: hash.digest("hex") };
  }

  /** Ends the parcel, and returns its size. */
  async finish(manifest: object): Promise<number> {
    const { size } = await this.add(JSON.stringify(manifest));
    await this.add(`\n${String(size).padStart(TRAILER_BYTES - 2, "0")}\n`);
    return this.#size;
  }

  [Symbol.dispose](): void {
    this.#file.close();
  }
}

/** A parcel that has come from anywhere. */
export class Parcel {
  /** Parts that overlapped could make a small file fill a disk. */
  #unread: number;

  private constructor(private readonly path: string, private readonly name: string, readonly size: number) {
    this.#unread = size;
  }

  /** Opens a parcel. `name` is what a message calls it. @throws {Failure} When it is not whole, or its manifest is wrong. */
  static async open<T>(path: string, name: string, schema: z.ZodType<T>): Promise<[Parcel, T]> {
    const { size, isFile } = await Deno.stat(path).catch((cause) => {
      throw new Failure("archive.invalid", `cannot read ${name}: ${messageOf(cause)}`, {}, { cause });
    });
    const parcel = new Parcel(path, name, size);
    if (!isFile) throw parcel.invalid("is not a plain file");
    if (size > MAX_TRANSFER_BYTES) throw tooLarge(`${name} is`, true);
    const head = await parcel.#text(0, Math.min(size, 64));
    const format = /^acpmux archive (\d+)\n/.exec(head)?.[1];
    if (format === undefined) {
      const converted = /^\ufeff?acpmux archive /.test(head);
      throw parcel.invalid(converted ? "has been altered as if it were text" : "is not an archive of acpmux");
    }
    if (Number(format) > FORMAT) {
      throw new Failure("archive.newer", `${name} has format ${format}, which takes a newer acpmux`);
    }
    const end = size - TRAILER_BYTES;
    const length = Number(/^\n(\d+)\n$/.exec(await parcel.#text(end, TRAILER_BYTES))?.[1]);
    if (!(length <= Math.min(end, MAX_REPLY_BYTES))) throw parcel.invalid("is cut short or damaged");
    return [parcel, parcel.#parse(await parcel.#text(end - length, length), schema)];
  }

  /** A part's bytes. @throws {Failure} After the last of them, if they are not what was written. */
  async *read({ at, size, sha256 }: Part): AsyncGenerator<Uint8Array> {
    if (at + size > this.size || (this.#unread -= size) < 0) throw this.invalid("is damaged");
    const hash = createHash("sha256");
    for await (const chunk of chunksOfFile(this.path, at, size)) {
      hash.update(chunk);
      yield chunk;
    }
    if (hash.digest("hex") !== sha256) throw this.invalid("is damaged");
  }

  /** A part that is JSON. */
  async json<T>(part: Part, schema: z.ZodType<T>): Promise<T> {
    if (part.size > MAX_REPLY_BYTES) throw this.invalid("has a message that is too large");
    return this.#parse(await decode(this.read(part)), schema);
  }

  /** The failure that says what is wrong with it. */
  invalid(why: string): Failure {
    return new Failure("archive.invalid", `${this.name} ${why}`);
  }

  #text(at: number, size: number): Promise<string> {
    return decode(chunksOfFile(this.path, at, size));
  }

  #parse<T>(text: string, schema: z.ZodType<T>): T {
    if (nestsDeeperThan(text, MAX_REPLY_DEPTH)) throw this.invalid("is nested too deeply");
    let value: unknown;
    try {
      value = JSON.parse(text);
    } catch {
      throw this.invalid("is damaged");
    }
    const { data, error } = schema.safeParse(value);
    if (error) throw this.invalid(`cannot be used: ${inertLine(describeIssue(error))}`);
    return data;
  }
}

async function decode(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  let text = "";
  for await (const chunk of chunks) text += decoder.decode(chunk, { stream: true });
  return text + decoder.decode();
}
