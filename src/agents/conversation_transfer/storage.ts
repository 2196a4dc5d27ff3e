/** What a transfer needs of each agent's storage, and what the agents that keep one file have in common. */
import { Failure } from "../../protocol/failure.ts";
import { removeIfEmpty, removeIfPresent, syncToDisk } from "../../system/files.ts";
import { absolute, entryAt, parentOf } from "../../system/paths.ts";
import { agentEnvironment, type Environment, type Launch } from "../environment.ts";
import { type Records, storedRecords, writeRecords } from "./records.ts";

/** A conversation that has been installed. */
export interface Imported {
  id: string;
  /** Removes it again. It may be called more than once. */
  undo(): Promise<void>;
}

/**
 * Where and how one kind of agent stores its conversations. An import copies only the records and fields that it
 * names, so that one which a later version of the agent adds grants nothing either.
 */
export interface ConversationStorage {
  export(launch: Launch, id: string, file: string): Promise<void>;
  import(launch: Launch, records: Records): Promise<Imported>;
}

/** The variables by which the agent finds its storage. */
export function storageEnvironment(launch: Launch): Environment {
  return agentEnvironment(launch, "probe");
}

/** The folder that `variable` names, or else `inHome` in the agent's home folder. */
export function agentFolder(launch: Launch, variable: string, inHome: string): string {
  const env = storageEnvironment(launch);
  return absolute(env[variable] || `${env.HOME || "/dev/null"}/${inHome}`, launch.cwd);
}

/** The failure for a conversation that the agent has not stored. */
export function notStored({ harness }: Launch, id: string): Failure {
  const message = `${harness.name} has no stored conversation ${id}`;
  return new Failure("conversation.not_found", message, { harness: harness.name });
}

/** Exports the conversation `id` from the agent's file `stored`, if there is such a file. */
export async function exportStored(
  launch: Launch,
  id: string,
  stored: string | undefined,
  file: string,
): Promise<void> {
  if (stored === undefined || !entryAt(stored)) throw notStored(launch, id);
  await writeRecords(file, storedRecords(stored));
}

/** Stores the conversation `id` as the new file `path`. Undoing it also removes the folders that were made for it. */
export async function install(id: string, path: string, records: Records): Promise<Imported> {
  const made: string[] = [];
  for (let folder = parentOf(path); !entryAt(folder); folder = parentOf(folder)) made.push(folder);
  await Deno.mkdir(parentOf(path), { recursive: true, mode: 0o700 });
  try {
    await writeRecords(path, records);
  } catch (error) {
    made.forEach(removeIfEmpty);
    throw error;
  }
  syncToDisk(parentOf(path));
  return {
    id,
    undo() {
      removeIfPresent(path);
      made.forEach(removeIfEmpty);
      return Promise.resolve();
    },
  };
}
