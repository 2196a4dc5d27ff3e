/** Every prompt that a session has had. Its content is held here only until the event log has it. */
import type { Content } from "../protocol/shapes.ts";
import { clip } from "../system/inert_text.ts";
import { promptText } from "../transcript/content.ts";
import { pack, unpack } from "./blobs.ts";
import type { Queryable, Transaction } from "./sql.ts";

const PREVIEW_LENGTH = 500;
const QUEUED = "FROM prompts WHERE session = ? AND state = 'queued' ORDER BY rowid";
const ONE = "WHERE session = ? AND id = ?";

/** A prompt, with what its sender asked for. */
export interface Prompt {
  id: string;
  content: Content;
  /** Who has asked that its turn's requests be denied instead of waiting. */
  deniedBy?: string;
}

/** Where a stored prompt stands. One that is `held` waits for a person, and once `taken` it is never sent again. */
export interface PromptPosition {
  state: "held" | "queued" | "steering" | "taken";
  /** The prompt whose turn holds its reply. */
  turnId: string;
  /** That turn's events for it come after this sequence number. */
  since: number;
}

/** Stores a prompt. */
export function insertPrompt(
  tx: Transaction,
  session: number,
  { id, content, deniedBy }: Prompt,
  { state, turnId, since }: PromptPosition,
  createdAt: string,
): void {
  const held = state === "taken"
    ? [null, null, null]
    : [deniedBy ?? null, clip(promptText(content), PREVIEW_LENGTH), pack(tx, session, content)];
  tx.run(
    "INSERT INTO prompts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
    session,
    id,
    state,
    turnId,
    since,
    createdAt,
    ...held,
  );
}

/** Moves a prompt. One that is taken gives up its content. */
export function movePrompt(
  tx: Transaction,
  session: number,
  id: string,
  { state, turnId, since }: PromptPosition,
): void {
  const release = state === "taken" ? ", preview = NULL, content = NULL" : "";
  tx.run(
    `UPDATE prompts SET state = ?, turn_id = ?, since = ?${release} ${ONE}`,
    state,
    turnId,
    since,
    session,
    id,
  );
}

/** Gives a prompt that has not been taken other content. */
export function rewritePrompt(tx: Transaction, session: number, { id, content }: Prompt): void {
  const preview = clip(promptText(content), PREVIEW_LENGTH);
  tx.run(
    `UPDATE prompts SET preview = ?, content = ? ${ONE}`,
    preview,
    pack(tx, session, content),
    session,
    id,
  );
}

/** Where the prompt with this id stands, if the session has ever had it. */
export function findPrompt(db: Queryable, session: number, id: string): PromptPosition | undefined {
  return db.get(`SELECT state, turn_id AS turnId, since FROM prompts ${ONE}`, session, id);
}

/** A prompt that has not been taken yet, and where it stands. */
export function heldPrompt(db: Queryable, session: number, id: string): Prompt & PromptPosition {
  const sql = `SELECT state, turn_id AS turnId, since, denied_by AS deniedBy, content FROM prompts ${ONE}`;
  const row =
    db.get<PromptPosition & { deniedBy: string | null; content: string | null }>(sql, session, id) ??
      db.damaged("a prompt is missing");
  return {
    ...row,
    id,
    deniedBy: row.deniedBy ?? undefined,
    content: db.parse(unpack(db, row.content ?? "")),
  };
}

/** The ids of the waiting prompts, in order. */
export function queuedIds(db: Queryable, session: number, limit = -1): string[] {
  return db.all<{ id: string }>(`SELECT id ${QUEUED} LIMIT ?`, session, limit).map(({ id }) => id);
}

/** The ids of the held prompts, in order. */
export function heldIds(db: Queryable, session: number): string[] {
  const sql = "SELECT id FROM prompts WHERE session = ? AND state = 'held' ORDER BY rowid";
  return db.all<{ id: string }>(sql, session).map(({ id }) => id);
}

/** The waiting prompts, each cut short. Their content is not read. */
export function queuedPreviews(
  db: Queryable,
  session: number,
): { promptId: string; text: string; createdAt: string }[] {
  return db.all(`SELECT id AS promptId, preview AS text, created_at AS createdAt ${QUEUED}`, session);
}
