import { readIfPresent, readTail } from "../system/files.ts";
import {
  closeDescriptor,
  makeFifo,
  openFifo,
  releaseFileHead,
  setFileSize,
  writeFifo,
} from "../system/libc.ts";
import { LineSplitter } from "../system/line_splitter.ts";
import { entryAt } from "../system/paths.ts";
import { entryIfAny, statIfPresent, unlessAbsent } from "../system/strict_paths.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import type { Environment } from "./environment.ts";

/**
 * The keeper holds the agent's input open while no daemon does, and drops numbered messages that it
 * has seen. A line is `N json`, `N @` for a message in the file `N`, or `N .` for the end of input.
 *
 * Output reaches `out` through `cat`, because an agent would pass over a failed write and leave a gap. `cat` stops
 * at the first, and then `intact` is emptied, which takes no room on a full disk. `eof` says that all has arrived.
 * The first release's keeper, which may still hold an agent, has neither file.
 */
const KEEPER = `_dir=$1; shift; _last=0
while read -r _n _m; do [ "$_n" -gt "$_last" ] || continue; _last=$_n
  case $_m in .) break;; @) command -p cat "$_dir/$_n";; *) printf '%s\\n' "$_m";; esac
done <>"$_dir/in" | {
  /bin/sh -c 'echo $$ >"$0"; exec "$@"' "$_dir/pid" "$@" 2>>"$_dir/err"
  echo $? >"$_dir/exit"; echo 999999999 . 1<>"$_dir/in"
} | if command -p cat >>"$_dir/out"; then : >"$_dir/eof"; else : >"$_dir/intact"; fi`;

/** The largest pipe write that POSIX makes atomic. */
const ATOMIC_BYTES = 512;
const END_OF_INPUT = "999999999 .\n";
const POST_RETRY_MS = 20;
/** Output is taken in bursts this small so that a flood leaves other sessions their turn. */
const BURST_BYTES = 96 << 10;
const KEPT_STDERR_BYTES = 256 << 10;
const SHOWN_STDERR_BYTES = 2000;

const encoder = new TextEncoder();
const burst = new Uint8Array(BURST_BYTES);

/** Starts an agent under the keeper, detached, in the new private folder `dir`. */
export function startKeeper(dir: string, argv: string[], cwd: string, env: Environment): void {
  Deno.mkdirSync(dir, { mode: 0o700, recursive: true });
  makeFifo(`${dir}/in`);
  for (const file of ["out", "sent", "intact"]) Deno.writeTextFileSync(`${dir}/${file}`, "");
  setFileSize(`${dir}/intact`, 1);
  new Deno.Command("/bin/sh", {
    args: ["-c", KEEPER, "acpmux-keeper", dir, ...argv],
    cwd,
    env,
    clearEnv: true,
    detached: true,
    stdin: "null",
    stdout: "null",
    stderr: "null",
  }).spawn().unref();
}

/**
 * The daemon's side of a keeper's folder. Any daemon can open it. Its files are open only while they are used, so
 * that the limit on descriptors is no limit on agents.
 */
export class KeeperFolder {
  /** Held until a new agent has answered: a FIFO that nobody has open forgets what was written to it. */
  #startingFifo: number | null;
  #position = 0;
  #lastRead: number | null = null;
  #splitter = new LineSplitter(MAX_MESSAGE_BYTES);
  #backlog: [number, string][] = [];
  #spooled: number[] = [];
  #retry?: ReturnType<typeof setTimeout>;
  #stderrReleased = 0;

  /** Reads output from `offset` on. */
  constructor(readonly dir: string, offset: number) {
    this.#startingFifo = offset === 0 ? openFifo(`${dir}/in`) : null;
    this.#position = offset;
  }

  /** Hands the keeper message number `n`. Order is kept, since the keeper drops a lower number. */
  post(n: number, message: string): void {
    this.#backlog.push([n, message]);
    if (this.#backlog.length === 1) this.#flush();
  }

  /** Deletes the files of messages up to `n`, which the agent is known to have read. */
  confirm(n: number): void {
    for (const file of this.#spooled.filter((file) => file <= n)) {
      Deno.remove(`${this.dir}/${file}`).catch(() => {}); // The whole folder may be gone.
    }
    this.#spooled = this.#spooled.filter((file) => file > n);
  }

  /**
   * The lines in the next burst of output, or null when there is no more for now.
   * @throws {LineTooLong}
   */
  read(): string[] | null {
    const size = this.#lastRead = this.#readBurst();
    if (!size) return null;
    this.#closeStartingFifo();
    this.#position += size;
    return this.#splitter.push(burst.subarray(0, size));
  }

  /** Whether the last `read` took all that there was. */
  caughtUp(): boolean {
    return this.#lastRead !== BURST_BYTES;
  }

  /** Where the last whole line that `read` returned ends. */
  get offset(): number {
    return this.#position - this.#splitter.held;
  }

  /** Makes `read` go on from `offset`. */
  rewind(offset: number): void {
    this.#position = offset;
    this.#splitter = new LineSplitter(MAX_MESSAGE_BYTES);
  }

  /** Whether output that was read has vanished, as after a power cut. */
  truncated(): boolean {
    return (statIfPresent(`${this.dir}/out`)?.size ?? -1) < this.#position;
  }

  /** Whether some of the agent's output could not be written. What came before that is whole. */
  lostOutput(): boolean {
    return statIfPresent(`${this.dir}/intact`)?.size === 0;
  }

  /** Whether no more output is on its way from an agent that has exited. */
  drained(): boolean {
    return statIfPresent(`${this.dir}/eof`) !== null || !statIfPresent(`${this.dir}/intact`)?.size;
  }

  /** Whether the first release started it, whose daemon kept no note of what it had posted. */
  isFirstRelease(): boolean {
    return !statIfPresent(`${this.dir}/intact`);
  }

  /** Whether the agent was ended on purpose, by something that could not store that. */
  stopped(): boolean {
    return entryIfAny(`${this.dir}/stopped`) !== null;
  }

  /** The number of the last message that any daemon has posted. It is kept as a file's size, which needs no room. */
  lastPosted(): number {
    return statIfPresent(`${this.dir}/sent`)?.size ?? 0;
  }

  /** The agent's pid, once the keeper has written it. */
  pid(): number | null {
    return this.#number("pid");
  }

  /** The agent's exit status. A killed keeper writes none. */
  exitStatus(): number | null {
    return this.#number("exit");
  }

  /** The end of what the agent wrote to stderr. */
  stderrTail(): string {
    return readTail(`${this.dir}/err`, SHOWN_STDERR_BYTES).trim();
  }

  /** Gives back the disk space of output before `offset`. */
  releaseOutput(offset: number): Promise<void> {
    return releaseFileHead(`${this.dir}/out`, offset);
  }

  /** Gives back the disk space of all but the end of stderr. */
  async releaseStderr(): Promise<void> {
    const size = entryAt(`${this.dir}/err`)?.size ?? 0;
    // Not every time: closing the file wakes the watch on the folder, which leads here again.
    if (size - this.#stderrReleased <= 2 * KEPT_STDERR_BYTES) return;
    await releaseFileHead(`${this.dir}/err`, this.#stderrReleased = size - KEPT_STDERR_BYTES);
  }

  /** Lets go of the folder. The agent is not affected. */
  close(): void {
    clearTimeout(this.#retry);
    this.#closeStartingFifo();
  }

  #closeStartingFifo(): void {
    if (this.#startingFifo !== null) closeDescriptor(this.#startingFifo);
    this.#startingFifo = null;
  }

  #readBurst(): number | null {
    using out = unlessAbsent(() => Deno.openSync(`${this.dir}/out`));
    out?.seekSync(this.#position, Deno.SeekMode.Start);
    return out?.readSync(burst) ?? null;
  }

  #number(file: string): number | null {
    const text = readIfPresent(`${this.dir}/${file}`);
    return text?.endsWith("\n") ? Number(text) : null;
  }

  #flush(): void {
    for (let next; (next = this.#backlog[0]) && this.#write(...next);) this.#backlog.shift();
    if (this.#backlog.length > 0) this.#retry = setTimeout(() => this.#flush(), POST_RETRY_MS);
  }

  #write(n: number, message: string): boolean {
    const line = message.length < ATOMIC_BYTES ? encoder.encode(`${n} ${message}\n`) : null;
    try {
      this.#notePosted(n);
      if (line && line.length <= ATOMIC_BYTES) return writeInput(this.dir, line);
      if (!this.#spooled.includes(n)) {
        Deno.writeTextFileSync(`${this.dir}/next`, `${message}\n`);
        Deno.renameSync(`${this.dir}/next`, `${this.dir}/${n}`);
        this.#spooled.push(n);
      }
      return writeInput(this.dir, encoder.encode(`${n} @\n`));
    } catch {
      return false; // The disk is full, or no descriptor is free. The message is stored, so it can wait.
    }
  }

  #notePosted(n: number): void {
    const path = `${this.dir}/sent`;
    const posted = statIfPresent(path)?.size;
    if (posted === undefined) Deno.writeTextFileSync(path, "");
    if (n > (posted ?? 0)) setFileSize(path, n);
  }
}

function writeInput(dir: string, line: Uint8Array<ArrayBuffer>): boolean {
  const fifo = openFifo(`${dir}/in`);
  try {
    return writeFifo(fifo, line);
  } finally {
    closeDescriptor(fifo);
  }
}

/** Ends the input of the agent in `dir`, if its keeper still reads. */
export function endInput(dir: string): void {
  if (statIfPresent(`${dir}/in`)) writeInput(dir, encoder.encode(END_OF_INPUT));
}

/** Leaves word for the next daemon that the agent in `dir` did not crash. */
export function markStopped(dir: string): void {
  try {
    Deno.writeTextFileSync(`${dir}/stopped`, "");
  } catch {
    // The disk is full, so it will be reported as a crash.
  }
}
