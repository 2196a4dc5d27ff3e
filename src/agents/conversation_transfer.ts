/** Carrying an agent's own conversation to another folder or home, through one file. */
import { Failure } from "../protocol/failure.ts";
import { claudeStorage } from "./conversation_transfer/claude.ts";
import { codexStorage } from "./conversation_transfer/codex.ts";
import { demoStorage } from "./conversation_transfer/demo.ts";
import { geminiStorage } from "./conversation_transfer/gemini.ts";
import { opencodeStorage } from "./conversation_transfer/opencode.ts";
import { readRecords } from "./conversation_transfer/records.ts";
import type { ConversationStorage, Imported } from "./conversation_transfer/storage.ts";
import type { Launch } from "./environment.ts";

const STORAGES = new Map<string, ConversationStorage>([
  ["claude", claudeStorage],
  ["codex", codexStorage],
  ["gemini", geminiStorage],
  ["opencode", opencodeStorage],
  ["demo", demoStorage],
]);

/** Whether it is known how this harness stores its conversations. */
export function canCarryConversation(harness: string): boolean {
  return STORAGES.has(harness);
}

/**
 * Writes the agent's stored conversation `id` to the new, owner-only `file`. Returns false, and writes nothing, for
 * a harness whose storage is unknown.
 * @throws {Failure} `conversation.not_found`, which is also so for most agents before their first prompt.
 */
export async function exportConversation(launch: Launch, id: string, file: string): Promise<boolean> {
  const storage = STORAGES.get(launch.harness.name);
  await storage?.export(launch, id, file);
  return storage !== undefined;
}

/**
 * Installs an exported conversation under a fresh id, for the agent to restore in `launch.cwd`. The file is not
 * trusted: what was said and done is kept, and all that would set the agent up is left out.
 * @throws {Failure} `archive.invalid`, and then nothing has been installed.
 */
export async function importConversation(launch: Launch, file: string): Promise<Imported> {
  const { name } = launch.harness;
  const storage = STORAGES.get(name);
  if (storage) return await storage.import(launch, readRecords(file));
  throw new Failure("agent.unsupported", `${name} cannot take a conversation from a file`, { harness: name });
}
