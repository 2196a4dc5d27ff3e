import { userEnvironment } from "../../system/self.ts";

type Stream = "stdin" | "stdout" | "stderr";

/** The outside world as commands see it. */
export interface Io {
  /** Writes a result. @throws {OutputClosed} */
  out(text: string | Uint8Array): void;
  /** Writes anything that is not a result. */
  err(text: string): void;
  /** One of the user's variables. */
  env(name: string): string | undefined;
  /** All of the user's variables. */
  environment(): Record<string, string>;
  cwd(): string;
  isTerminal(stream: Stream): boolean;
  /** The size of the terminal. It throws unless one of the streams is a terminal. */
  size(): { columns: number; rows: number };
  /** Makes the terminal hand over each key as it is typed, unechoed, or undoes that. */
  setRaw(raw: boolean): void;
  stdin: { read(buffer: Uint8Array): Promise<number | null> };
  /** Calls `listener` on a signal instead of its usual effect, until disposed. */
  onSignal(signal: Deno.Signal, listener: () => void): Disposable;
  /** Ends this process with the exit status that a shell gives for the signal. */
  raise(signal: "SIGTERM" | "SIGHUP"): never;
  /** Stops this job as Ctrl-Z does, and returns when it is continued. */
  suspend(): void;
}

/** Thrown when the reader of stdout has closed it, as `head` does. */
export class OutputClosed extends Error {}

const encoder = new TextEncoder();

function writeAll(stream: { writeSync(bytes: Uint8Array): number }, text: string | Uint8Array): boolean {
  const bytes = typeof text === "string" ? encoder.encode(text) : text;
  try {
    for (let at = 0; at < bytes.length;) at += stream.writeSync(bytes.subarray(at));
    return true;
  } catch (error) {
    if (error instanceof Deno.errors.BrokenPipe) return false;
    throw error;
  }
}

/** This process's streams and environment. */
export function systemIo(): Io {
  return {
    out(text) {
      if (!writeAll(Deno.stdout, text)) throw new OutputClosed();
    },
    err: (text) => void writeAll(Deno.stderr, text),
    env: (name) => Deno.env.get(name),
    environment: userEnvironment,
    cwd: () => Deno.cwd(),
    isTerminal: (stream) => Deno[stream].isTerminal(),
    size() {
      const { columns, rows } = Deno.consoleSize();
      return { columns: columns || 80, rows: rows || 24 };
    },
    setRaw: (raw) => Deno.stdin.setRaw(raw),
    raise: (signal) => Deno.exit(signal === "SIGHUP" ? 129 : 143),
    suspend: () => Deno.kill(0, "SIGTSTP"),
    get stdin() {
      return Deno.stdin;
    },
    onSignal(signal, listener) {
      Deno.addSignalListener(signal, listener);
      return { [Symbol.dispose]: () => Deno.removeSignalListener(signal, listener) };
    },
  };
}
