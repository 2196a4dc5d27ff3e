import type { Context } from "../framework/context.ts";

/** Asks the person at the terminal a question, which must be inert. Anything but yes is no. */
export async function confirm({ io }: Context, question: string): Promise<boolean> {
  io.err(`${question} [y/N] `);
  const buffer = new Uint8Array(256);
  return /^y(es)?$/i.test(
    new TextDecoder().decode(buffer.subarray(0, await io.stdin.read(buffer) ?? 0)).trim(),
  );
}
