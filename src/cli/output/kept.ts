import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";

/** What a purge says of a folder that it did not delete. A daemon of the first release gives no reason. */
export function describeKept(folder: string, because = "it holds work"): string {
  return inertLine(`kept ${folder}, because ${because}`);
}

/** What a purge says of a session that it only closed. */
export function describeUnreturned(ref: string, because = "its work has not come back"): string {
  const apply = because.includes("apply cannot") ? "" : `${acpmux("apply", ref)} brings its changes here, `;
  const ways = `${apply}${acpmux("shell", ref)} opens its folder, and ${
    acpmux("kill", ref, "--purge", "--discard")
  } drops it`;
  return inertLine(`${ref} is closed and not removed, because ${because}; ${ways}`);
}
