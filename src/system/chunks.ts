/** Reading much data through one buffer, so that memory does not wait for the collector. A chunk is valid until the next. */

const BUFFER_BYTES = 256 << 10;

/** The chunks of a program's output. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader({ mode: "byob" });
  try {
    for (let buffer = new ArrayBuffer(BUFFER_BYTES);;) {
      const { value, done } = await reader.read(new Uint8Array(buffer));
      if (done) return;
      yield value;
      buffer = value.buffer;
    }
  } finally {
    await reader.cancel();
  }
}

/** The chunks of a file, or of `size` bytes of it from `at`. */
export async function* chunksOfFile(path: string, at = 0, size = Infinity): AsyncGenerator<Uint8Array> {
  using file = await Deno.open(path);
  const buffer = new Uint8Array(Math.min(BUFFER_BYTES, size));
  await file.seek(at, Deno.SeekMode.Start);
  for (let left = size; left > 0;) {
    const length = await file.read(buffer.subarray(0, Math.min(buffer.length, left)));
    if (length === null) return;
    yield buffer.subarray(0, length);
    left -= length;
  }
}

/** Writes all of a chunk. */
export async function writeWhole(file: Deno.FsFile, chunk: Uint8Array): Promise<void> {
  for (let at = 0; at < chunk.length;) at += await file.write(chunk.subarray(at));
}

/** Writes chunks into a new file. */
export async function writeNewFile(
  path: string,
  chunks: AsyncIterable<Uint8Array>,
  mode = 0o600,
): Promise<void> {
  using file = await Deno.open(path, { write: true, createNew: true, mode });
  for await (const chunk of chunks) await writeWhole(file, chunk);
}
