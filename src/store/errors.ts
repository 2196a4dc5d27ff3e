import { Failure } from "../protocol/failure.ts";
import { parentOf } from "../system/paths.ts";
import { shellJoin } from "../system/shell_words.ts";

/** The failure for a database that is damaged. */
export function damagedStore(path: string, why: string, cause?: unknown): Failure {
  const message = `${path} is damaged (${why}). Nothing more is stored in it, and the agents run on; ` +
    "a repair sets it aside and copies what can be read into a new one";
  return new Failure("store.damaged", message, { path, try: "acpmux doctor --repair" }, { cause });
}

/** The failure for a database that cannot be written. */
export function unwritableStore(path: string, why: string, cause?: unknown): Failure {
  return new Failure("store.write_failed", `cannot write ${path}: ${why}. Nothing was stored or run`, {
    path,
    try: shellJoin(["df", "-h", parentOf(path)]),
  }, { cause });
}

/** What an error from SQLite means for its database. One that is a fault of ours stays as it is. */
export function storeError(path: string, cause: unknown): unknown {
  const message = cause instanceof Error && !(cause instanceof Failure) ? cause.message : "";
  if (
    /malformed|not a database|corrupt|unsupported file format|vtable constructor|invalid fts5/.test(message)
  ) {
    return damagedStore(path, message, cause);
  }
  return /disk|readonly|unable to open|locked|os error/.test(message)
    ? unwritableStore(path, message, cause)
    : cause;
}
