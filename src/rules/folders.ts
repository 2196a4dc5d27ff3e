/** Where a command runs, and where the paths that it names lead. */
import type { Environment } from "../agents/environment.ts";
import { absolute, components, expandHome, isInside, withoutDots } from "../system/paths.ts";
import { destinationOf } from "../system/strict_paths.ts";
import { isProtectedName } from "../workspace/protected_files.ts";

/** Where a session is. Both folders are canonical. */
export interface Place {
  cwd: string;
  userHome: string;
  /** What says where the user's and the agent's settings are. */
  env: Environment;
}

/** The folders that a shell may be in; null when that cannot be told. */
export type Folders = string[] | null;

const MAX_FOLDERS = 16;
/** Resolving a path that does not exist takes time with the square of its depth. */
const MAX_DEPTH = 64;

export function unionOf(a: Folders, b: Folders): Folders {
  const all = a && b && [...new Set([...a, ...b])];
  return all && all.length <= MAX_FOLDERS ? all : null;
}

/** Where `cd TARGET` leads from these folders. It takes `..` from the path as written, not from where links lead. */
export function foldersAfterCd(from: Folders, target: string, { userHome }: Place): Folders {
  const path = expandHome(target, userHome);
  const starts = path.startsWith("/") ? ["/"] : from;
  if (!starts || /^([-+]|$)/.test(target)) return null;
  // bash falls back on the kernel's reading if the tidied path does not exist.
  const spelled = starts.map((start) => absolute(path, start));
  return unionOf(spelled.map(withoutDots), spelled.flatMap((path) => placesOf(path) ?? ["/"]));
}

/**
 * Where an absolute path leads with its links followed; null when the disk cannot tell. After a link, `..` leads to
 * one place for the kernel and another for a program that tidies the path first.
 */
export function placesOf(path: string): string[] | null {
  if (components(path).length > MAX_DEPTH) return null;
  try {
    return [...new Set([path, withoutDots(path)])].map(destinationOf);
  } catch {
    return null;
  }
}

/** The names in a path that make it git's or an agent's own, apart from those of the session's folder. */
export function protectedNamesIn(path: string, { cwd }: Place): string[] {
  return components(isInside(path, cwd) ? path.slice(cwd.length) : path).filter(isProtectedName);
}

/** Whether a folder is an ordinary part of the session's. */
export function isWithinSession(folder: string, place: Place): boolean {
  return placesOf(folder)?.every((real) =>
    isInside(real, place.cwd) && protectedNamesIn(real, place).length === 0
  ) ??
    false;
}
