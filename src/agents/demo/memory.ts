/** The demo agent's stored conversations. A file has a line with the folder, and then a line for each update. */
import { readIfPresent } from "../../system/files.ts";
import { entryAt } from "../../system/paths.ts";
import { entriesIn } from "../../system/strict_paths.ts";
import { blockText } from "../../transcript/content.ts";
import type { Update } from "../../transcript/updates.ts";
import { demoFile, demoFolder } from "./conversation_file.ts";

const env = Deno.env.toObject();

/** A stored conversation; null when there is none. */
export function recall(id: string): { cwd: string; updates: Update[] } | null {
  if (!entryAt(demoFile(env, id))) return null;
  const [head, ...updates] = (readIfPresent(demoFile(env, id)) ?? "").split("\n").slice(0, -1).map((line) =>
    JSON.parse(line)
  );
  return head ? { cwd: head.cwd, updates } : null;
}

/** Adds updates to a conversation. The demo also has to run where nothing can be written, and then it forgets. */
export function remember(id: string, cwd: string, updates: Update[]): void {
  try {
    Deno.mkdirSync(demoFolder(env), { recursive: true, mode: 0o700 });
    using file = Deno.openSync(demoFile(env, id), { append: true, create: true, mode: 0o600 });
    const lines = [...file.statSync().size === 0 ? [{ cwd }] : [], ...updates];
    Deno.writeTextFileSync(demoFile(env, id), lines.map((line) => `${JSON.stringify(line)}\n`).join(""), {
      append: true,
    });
  } catch (error) {
    console.error(`cannot store the conversation: ${error}`);
  }
}

/** The conversations, as `session/list` gives them. */
export function listAll(): Record<string, unknown>[] {
  return (entryAt(demoFolder(env)) ? entriesIn(demoFolder(env)) : []).flatMap(({ name }) => {
    const sessionId = decodeURIComponent(name.replace(/\.jsonl$/, ""));
    const stored = recall(sessionId);
    if (!stored) return [];
    const updatedAt = Deno.statSync(demoFile(env, sessionId)).mtime?.toISOString();
    return {
      sessionId,
      cwd: stored.cwd,
      title: blockText(stored.updates[0]?.content).slice(0, 80),
      updatedAt,
    };
  });
}
