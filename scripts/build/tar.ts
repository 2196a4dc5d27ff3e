import { Buffer } from "node:buffer";

const BLOCK = 512;

/** A ustar archive of text files. It has no times or owners, so the same files give the same bytes. */
export function tar(files: Iterable<readonly [path: string, text: string]>): Uint8Array {
  const blocks: Uint8Array[] = [];
  for (const [path, text] of files) {
    const content = Buffer.from(text);
    blocks.push(header(path, content.length), content, Buffer.alloc(-content.length & (BLOCK - 1)));
  }
  return Buffer.concat([...blocks, Buffer.alloc(2 * BLOCK)]);
}

function header(path: string, size: number): Uint8Array {
  if (Buffer.byteLength(path) > 100) throw new RangeError(`Cannot archive ${path}: the name is too long`);
  const block = Buffer.alloc(BLOCK);
  const octal = (value: number, at: number, width: number) =>
    block.write(`${value.toString(8).padStart(width - 1, "0")}\0`, at);
  block.write(path, 0);
  octal(0o600, 100, 8);
  octal(0, 108, 8); // owner
  octal(0, 116, 8); // group
  octal(size, 124, 12);
  octal(0, 136, 12); // time
  block.write("0", 156); // a plain file
  block.write("ustar\u000000", 257);
  block.fill(" ", 148, 156); // The checksum counts its own field as spaces.
  octal(block.reduce((sum, byte) => sum + byte, 0), 148, 7);
  return block;
}
