/** A copy of a session's record beside its running agent, from which a repair restores a session that the database has lost. */
import { readIfPresent } from "../system/files.ts";
import type { SessionRecord } from "./record.ts";

/** Writes the copy into the agent's folder, which is deleted when the agent ends. */
export function saveRecordCopy(dir: string, key: number, { spec, state }: SessionRecord): void {
  try {
    Deno.writeTextFileSync(`${dir}/record.json`, JSON.stringify({ key, spec, state }), { mode: 0o600 });
  } catch {
    // The session works without it.
  }
}

/** The copy as it was when the agent started; null when there is no whole one. */
export function readRecordCopy(dir: string): SessionRecord & { key: number } | null {
  try {
    return JSON.parse(readIfPresent(`${dir}/record.json`) ?? "null");
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    throw error;
  }
}
