/** Keeping a stream of large messages from growing the heap. Left alone, V8 lets over 100 MiB of them pile up. */
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { releaseFreeMemory } from "./libc.ts";

/** Each byte that is passed on leaves several behind, as base64, JSON and frames. */
const EVERY_BYTES = 8 << 20;

let collect: (() => void) | undefined;
let passed = 0;

/** Notes that so many bytes have been passed on, and now and then collects what they have left. */
export function collectAfter(bytes: number): void {
  if ((passed += bytes) < EVERY_BYTES) return;
  passed = 0;
  if (!collect) setFlagsFromString("--expose-gc");
  (collect ??= runInNewContext("gc"))();
  releaseFreeMemory();
}
