/** Flags and arguments that several commands share, and the reading of their values. */
import { durationMs } from "../../system/duration.ts";
import { type Argument, badArgument, type Flag } from "./command.ts";

export const SESSION = {
  name: "SESSION",
  brief: "A name, an id or a unique prefix; HOST/NAME on a host; @ inside an agent",
  complete: "session",
} as const satisfies Argument;

export const CACHED = {
  brief: "If its host is down, give what was last heard, with its age; it takes a whole name",
} as const satisfies Flag;

export const TIMEOUT = {
  value: "S",
  brief: "Give up after S seconds (or 5m, 2h) with exit status 3",
  default: "no limit",
} as const satisfies Flag;

/** Reads `90`, `1.5s`, `5m`, `2h` or `30d` as milliseconds. */
export function parseDuration(flag: string, text: string): number {
  const ms = durationMs(text);
  if (ms === undefined) {
    throw badArgument(`${flag} takes seconds, or a time such as 5m, 2h or 30d, not "${text}"`);
  }
  return ms;
}

/** Reads a whole number, if one was given. */
export function parseCount(flag: string, text: string | undefined): number | undefined {
  if (text !== undefined && !/^\d{1,15}$/.test(text)) {
    throw badArgument(`${flag} takes a whole number, not "${text}"`);
  }
  return text === undefined ? undefined : Number(text);
}

/** Reads `KEY=VALUE`. */
export function parsePair(what: string, text: string): [string, string] {
  const at = text.indexOf("=");
  if (at < 1) throw badArgument(`${what} takes KEY=VALUE, not "${text}"`);
  return [text.slice(0, at), text.slice(at + 1)];
}
