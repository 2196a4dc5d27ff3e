/** One message, in either direction, links included. */
export const MAX_MESSAGE_BYTES = 64 << 20;
/** What a daemon may send: a largest message, with room for the page and session around it. */
export const MAX_REPLY_BYTES = MAX_MESSAGE_BYTES + (4 << 20);
/** JSON nesting in a message from a client. */
export const MAX_CLIENT_DEPTH = 256;
/** JSON nesting in a message from an agent. */
export const MAX_AGENT_DEPTH = 512;
/** JSON nesting in what a daemon sends: an agent's deepest message, inside a page. */
export const MAX_REPLY_DEPTH = MAX_AGENT_DEPTH + 16;
/** Prompts waiting in one session. */
export const MAX_QUEUED_PROMPTS = 1000;
/** Permission requests waiting in one session. */
export const MAX_PENDING_REQUESTS = 100;
/** The JSON of one question's form, and of its answer. */
export const MAX_QUESTION_BYTES = 64 << 10;
/** The files that are attached to one prompt. */
export const MAX_ATTACHED = { bytes: 100 << 20, files: 100 };
/** One chunk of an upload. */
export const UPLOAD_CHUNK_BYTES = 1 << 20;
/** One transfer of code, and one archive. */
export const MAX_TRANSFER_BYTES = 4 * 2 ** 30;
/** One chunk of a transfer. It is small, so that other calls on a slow link get their turn. */
export const TRANSFER_CHUNK_BYTES = 96 << 10;
/** The files of `--copy` in one transfer. */
export const MAX_COPIED_FILES = 20_000;
/** The characters of one permission rule. */
export const MAX_RULE_LENGTH = 4096;
/** The rules of one kind in a session or in one call. */
export const MAX_RULES = 5000;
/** A command line that the rules look into. A longer one counts as unknown. */
export const MAX_JUDGED_LINE = 256 << 10;
/** Tags on one session. */
export const MAX_TAGS = 64;
/** Unanswered calls on one connection. */
export const MAX_OPEN_CALLS = 4096;
/** The config file. */
export const MAX_CONFIG_BYTES = 1 << 20;
/** What a connection to the listener gets before it has shown a token. */
export const UNAUTHENTICATED_MS = 10_000;
export const UNAUTHENTICATED_BYTES = 16 << 10;
/** A page of a list or a transcript ends once it holds this much. */
export const PAGE_BYTES = 512 << 10;
/** A call that waits for a change answers after this long even if nothing changed. */
export const POLL_MS = 25_000;
/** Closed sessions that a list shows unless all are asked for. */
export const LISTED_CLOSED_SESSIONS = 20;
