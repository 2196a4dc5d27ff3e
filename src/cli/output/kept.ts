import { inertLine } from "../../system/inert_text.ts";

/** What a purge says of a folder that it did not delete. A daemon of the first release gives no reason. */
export function describeKept(folder: string, because = "it holds work"): string {
  return inertLine(`kept ${folder}, because ${because}`);
}
