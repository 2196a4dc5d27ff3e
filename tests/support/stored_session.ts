/** A session in a real database, with no daemon and no agent: the test speaks for the agent. */
import { configSchema } from "../../src/config/schema.ts";
import { restrictionsFor } from "../../src/guard/authority.ts";
import { Failure } from "../../src/protocol/failure.ts";
import { AgentSettings } from "../../src/sessions/agent_settings.ts";
import { receive } from "../../src/sessions/inbox.ts";
import { StoredSession } from "../../src/sessions/stored_session.ts";
import { beginAtOnce } from "../../src/sessions/turns.ts";
import { Database } from "../../src/store/database.ts";
import { readEvents } from "../../src/store/event_log.ts";
import { sessionRow } from "../../src/store/session_rows.ts";

export const newRun = () => ({
  boot: "b",
  offset: 0,
  sent: 0,
  settingsStale: false,
  steering: true,
  steers: {},
  waiting: [],
});
export const promptOf = (id, more = {}) => ({ id, content: [{ type: "text", text: id }], ...more });

/** The reason of the failure that `work` throws. */
export function reasonOf(work) {
  try {
    work();
  } catch (error) {
    if (error instanceof Failure) return error.reason;
    throw error;
  }
}

/** A database in a folder of its own, which goes when it is disposed. */
export function temporaryDatabase() {
  const home = Deno.realPathSync(Deno.makeTempDirSync());
  const db = new Database(`${home}/acpmux.db`, { log() {}, damaged() {}, lost() {}, ownsHome: () => true });
  return Object.assign(db, {
    [Symbol.dispose]() {
      db.close();
      Deno.removeSync(home, { recursive: true });
    },
  });
}

/** A stored session whose agent is ready. `sent` has the messages to the agent, and `ended` why it was to be ended. */
export function readySession(db, asked = {}) {
  const spec = {
    ...{ id: crypto.randomUUID(), name: "s", harness: "agent", model: null, effort: null, mode: null },
    ...{ policy: "ask", cwd: db.home, scratch: false, worktree: null, shared: false, tags: {} },
    ...{ startedBy: "local", byEditor: false, mcpServers: [], additionalDirectories: [], meta: {}, ...asked },
  };
  const [sent, ended] = [[], []];
  const listener = { changed() {}, send: ({ message }) => sent.push(JSON.parse(message)) };
  const stored = new StoredSession(db, StoredSession.insert(db, spec), listener);
  const settings = new AgentSettings(stored, (why) => ended.push(why));
  const daemon = { config: { current: configSchema.parse({}) }, home: { user: db.home }, restrictionsFor };
  const commit = (make) => stored.commit("unsynced", make);
  const hear = (message) => commit((change) => receive(change, daemon, settings, message));
  commit((change) => {
    change.transition({ type: "spawned", run: newRun() });
    change.transition({ type: "ready", process: { pid: 1, started: "0" }, conversationId: "c" });
  });
  return {
    stored,
    daemon,
    sent,
    ended,
    commit,
    hear,
    /** Begins a turn, and returns the id of the request that ends it. */
    prompt(id, more) {
      commit((change) => beginAtOnce(change, change.state.life, promptOf(id, more)));
      return sent.at(-1).id;
    },
    respond: (id, result, error) => hear({ kind: "response", id, result, error }),
    update: (update) => hear({ kind: "update", update }),
    /** The agent asks, with one option of each of these kinds, whose id is its kind in capitals. */
    ask(id, toolCall, kinds = ["allow_always", "allow_once", "reject_always", "reject_once"]) {
      const options = kinds.map((kind) => ({ optionId: kind.toUpperCase(), name: kind, kind }));
      hear({ kind: "request", id, method: "session/request_permission", params: { toolCall, options } });
    },
    events: () =>
      JSON.parse(readEvents(db, stored.key, { since: 0, limit: 1000, lastSeq: stored.state.lastSeq }).json),
    /** The session as the next daemon would find it. */
    reloaded: () => new StoredSession(db, sessionRow(db, spec.id), listener),
  };
}
