import { userEnvironment } from "../system/self.ts";

type Stream = "stdin" | "stdout" | "stderr";

/** The outside world as commands see it. */
export interface Io {
  /** Writes a result. @throws {OutputClosed} */
  out(text: string): void;
  /** Writes anything that is not a result. */
  err(text: string): void;
  /** One of the user's variables. */
  env(name: string): string | undefined;
  /** All of them. */
  environment(): Record<string, string>;
  cwd(): string;
  isTerminal(stream: Stream): boolean;
  /** The width of the terminal that stdout is; undefined when it is none. */
  columns(): number | undefined;
  stdin: { read(buffer: Uint8Array): Promise<number | null> };
  /** Calls `listener` on Ctrl-C instead of exiting, until disposed. */
  onInterrupt(listener: () => void): Disposable;
}

/** The reader of stdout has gone, as `head` does. */
export class OutputClosed extends Error {}

const encoder = new TextEncoder();

function writeAll(stream: { writeSync(bytes: Uint8Array): number }, text: string): boolean {
  const bytes = encoder.encode(text);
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
    columns: () => Deno.stdout.isTerminal() ? Deno.consoleSize().columns || 80 : undefined,
    get stdin() {
      return Deno.stdin;
    },
    onInterrupt(listener) {
      Deno.addSignalListener("SIGINT", listener);
      return { [Symbol.dispose]: () => Deno.removeSignalListener("SIGINT", listener) };
    },
  };
}
