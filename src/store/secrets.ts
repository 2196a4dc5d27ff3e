/** A session's secrets, which are kept out of the database, in an owner-only file of their own. */
import { isObject } from "../protocol/vocabulary.ts";
import { readIfPresent, removeIfPresent, replaceFile, syncToDisk } from "../system/files.ts";
import { unwritableStore } from "./errors.ts";

/** The fields of an MCP server in which users put keys. */
const SECRET_FIELDS = ["env", "headers", "args", "url"];

/** What is in the file. Part of the stored format. */
export interface Secrets {
  /** The secret fields of each of the session's MCP servers, in their order. */
  mcpServers: Record<string, unknown>[];
  /** The variables of `--env` and of its preset. */
  env?: Record<string, string>;
}

const fileOf = (home: string, sessionId: string) => `${home}/secrets/${sessionId}.json`;

/** The servers without their secret fields, and those fields; null when they have none. */
export function splitSecrets(servers: unknown[]): { mcpServers: unknown[]; secrets: Secrets | null } {
  const secret = servers.map((server) =>
    Object.entries(isObject(server) ? server : {})
      .filter(([field, value]) => SECRET_FIELDS.includes(field) && Object.keys(value ?? []).length > 0)
  );
  if (secret.every((fields) => fields.length === 0)) return { mcpServers: servers, secrets: null };
  const blanks = secret.map((fields) => Object.fromEntries(fields.map(([field]) => [field, []])));
  return {
    mcpServers: withSecrets(servers, { mcpServers: blanks }),
    secrets: { mcpServers: secret.map((fields) => Object.fromEntries(fields)) },
  };
}

/** The servers with their secret fields again. */
export function withSecrets(servers: unknown[], secrets: Secrets | null): unknown[] {
  return servers.map((server, index) =>
    isObject(server) ? { ...server, ...secrets?.mcpServers[index] } : server
  );
}

/** Writes a session's secrets. They are on the disk when this returns. */
export function saveSecrets(home: string, sessionId: string, secrets: Secrets): void {
  const file = fileOf(home, sessionId);
  try {
    Deno.mkdirSync(`${home}/secrets`, { recursive: true, mode: 0o700 });
    replaceFile(file, JSON.stringify(secrets));
    syncToDisk(`${home}/secrets`);
  } catch (cause) {
    throw unwritableStore(file, String(cause), cause);
  }
}

/** A session's secrets; null when its file is gone or is not JSON. */
export function loadSecrets(home: string, sessionId: string): Secrets | null {
  const text = readIfPresent(fileOf(home, sessionId));
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return null; // The parser's own message could quote a secret.
  }
}

/** Deletes a session's secrets, and what a write that was cut short left of them. */
export function deleteSecrets(home: string, sessionId: string): void {
  for (const suffix of ["", ".new"]) removeIfPresent(fileOf(home, sessionId) + suffix);
}
