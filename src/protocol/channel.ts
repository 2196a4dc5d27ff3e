import { LineSplitter } from "../system/line_splitter.ts";
import { within } from "../system/waiting.ts";

/** Carries whole messages in order, whatever the transport. */
export interface Channel {
  /** Messages as they arrive, in bursts. Not reading holds the sender back. */
  messages: AsyncIterable<string[]>;
  /** Queues a message. */
  send(message: string): void;
  /** A promise while too much waits to be written, and otherwise undefined. */
  congestion(): Promise<void> | undefined;
  /** Closes, after a short chance for what is queued to be written. */
  close(): Promise<void>;
}

/** Both directions of a byte stream. */
export interface ByteStream {
  chunks: AsyncIterable<Uint8Array>;
  write(bytes: Uint8Array): Promise<unknown>;
  close(): void;
}

/** Unwritten bytes at which a channel counts as congested. */
export const CONGESTED_BYTES = 256 << 10;
const CLOSE_GRACE_MS = 500;
const encoder = new TextEncoder();

/** A line a message. A line longer than `limit` ends `messages` with `LineTooLong`. */
export function lineChannel(stream: ByteStream, limit: number): Channel {
  let queue: string[] = [];
  let unwritten = 0;
  let writing: Promise<void> | undefined;

  async function flush(): Promise<void> {
    while (queue.length > 0) {
      const text = queue.join("");
      queue = [];
      // A broken pipe also ends the reading side, which is where it is reported.
      await stream.write(encoder.encode(text)).catch(() => {});
      unwritten -= text.length;
    }
    writing = undefined;
  }

  async function* lines(): AsyncGenerator<string[]> {
    const splitter = new LineSplitter(limit);
    // Iterated by hand: leaving a `for await` would close the stream before an error can be sent.
    const chunks = stream.chunks[Symbol.asyncIterator]();
    for (let next = await chunks.next(); !next.done; next = await chunks.next()) {
      yield splitter.push(next.value);
    }
  }

  return {
    messages: lines(),
    send(message) {
      queue.push(message, "\n");
      unwritten += message.length + 1;
      writing ??= flush();
    },
    congestion: () => unwritten > CONGESTED_BYTES ? writing : undefined,
    async close() {
      if (writing) await within(CLOSE_GRACE_MS, writing);
      stream.close();
    },
  };
}

/** A byte stream over Deno's own readers and writers: a socket, or stdin and stdout. */
export function denoStream(
  input: { read(buffer: Uint8Array): Promise<number | null> },
  output: { write(bytes: Uint8Array): Promise<number> },
  close: () => void,
): ByteStream {
  async function* chunks(): AsyncGenerator<Uint8Array> {
    const buffer = new Uint8Array(256 << 10);
    for (let size = await input.read(buffer); size !== null; size = await input.read(buffer)) {
      yield buffer.subarray(0, size);
    }
  }
  return {
    chunks: chunks(),
    async write(bytes) {
      for (let at = 0; at < bytes.length;) at += await output.write(bytes.subarray(at));
    },
    close,
  };
}
