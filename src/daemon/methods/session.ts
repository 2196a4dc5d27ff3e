/** The methods that are about one session on this daemon. */
import { builtInHarness } from "../../agents/harnesses.ts";
import { choicesOf } from "../../agents/settings.ts";
import { checkAllow, checkSet, promptFrom, seesSharedOnly } from "../../guard/access.ts";
import { humanBehind } from "../../guard/caller.ts";
import { Failure } from "../../protocol/failure.ts";
import { MAX_TAGS, POLL_MS } from "../../protocol/limits.ts";
import { Encoded, exceeds } from "../../protocol/rpc.ts";
import type { Content } from "../../protocol/shapes.ts";
import { readEvents } from "../../store/event_log.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Handlers, Request } from "../services.ts";

type SessionMethod =
  | "info"
  | "send"
  | "events"
  | "wait"
  | "queue"
  | "allow"
  | "deny"
  | "cancel"
  | "kill"
  | "rename"
  | "set";

const FIRST_WORDS_MS = 2;
/** Room for the request around a prompt, with the agent's id for the conversation. */
const PROMPT_ENVELOPE_BYTES = 2048;

function find({ session }: { session: string }, { sessions, caller }: Request): LiveSession {
  return sessions.resolve(session, seesSharedOnly(caller));
}

/** Waits for a session to reach a state, and looks it up again: it may have been removed or unshared. */
async function awaitState(session: LiveSession, request: Request, reached: () => boolean): Promise<void> {
  await session.ledger.changed.until(
    () => reached() || !request.sessions.has(session) || request.db.damage !== null,
    POLL_MS,
    request.signal,
  );
  request.signal.throwIfAborted();
  request.db.checkUndamaged();
  if (!request.sessions.has(session)) {
    throw new Failure("session.not_found", `${session.record.name} was removed`);
  }
  find({ session: session.record.id }, request);
}

/** @throws {Failure} When there are more tags than a session may have. */
export function checkTagCount(tags: Record<string, string>): void {
  if (Object.keys(tags).length > MAX_TAGS) {
    throw new Failure("tags.too_many", `a session takes ${MAX_TAGS} tags at most`);
  }
}

/** Refuses a prompt that would end the agent, before it is queued. */
function checkPromptSize(harness: string, content: Content): void {
  const limit = builtInHarness(harness)?.maxMessageBytes;
  if (limit === undefined || !exceeds(JSON.stringify(content), limit - PROMPT_ENVELOPE_BYTES)) return;
  const message = `the prompt is larger than the ${limit >> 20} MiB that ${harness} takes; ` +
    "put it in a file in the session's folder, and name that file in the prompt";
  throw new Failure("message.too_large", message, { harness, limit });
}

function answer(
  session: LiveSession,
  decision: "allow" | "deny",
  choice: { id?: string; optionId?: string },
  by: string,
) {
  const { id, title } = session.ledger.commit(
    () => session.permissions.answer(decision, choice, by),
    "synced",
  );
  return { session: session.ledger.summary, id, title };
}

export const SESSION_METHODS: Handlers<SessionMethod> = {
  info(params, request) {
    const { ledger } = find(params, request);
    return { session: ledger.summary, choices: choicesOf(ledger.offers) };
  },

  async send(params, request) {
    const session = find(params, request);
    const promptId = params.promptId ?? crypto.randomUUID();
    const content = promptFrom(request.caller, params.prompt);
    checkPromptSize(session.record.harness, content);
    const deniedBy = params.onPermission && (request.caller.human ?? request.caller.class);
    const { repeated } = session.submit({ id: promptId, content, deniedBy }, !!params.steer);
    const { turnId, since } = await session.placed(promptId, request.signal);
    return { session: session.ledger.summary, promptId, turnId, since, repeated, denies: deniedBy && true };
  },

  async events(params, request) {
    const session = find(params, request);
    const { ledger } = session;
    const { tail, promptId, limit } = params;
    const since = tail === undefined ? params.since ?? 0 : Math.max(0, ledger.summary.lastSeq - tail);
    if (params.wait && ledger.summary.lastSeq <= since) {
      const { revision = ledger.summary.revision } = params;
      const stalled = session.runner.link?.stalled;
      await awaitState(
        session,
        request,
        () => ledger.summary.revision !== revision || session.runner.link?.stalled !== stalled,
      );
    }
    // A turn that has only just begun may have its first words in a moment, and one page then carries both.
    if (params.wait && ledger.record.turn?.since === since && ledger.summary.lastSeq === since + 1) {
      await ledger.changed.wait(FIRST_WORDS_MS, request.signal);
      find({ session: session.record.id }, request);
    }
    const { json, next } = readEvents(request.db, ledger.key, {
      since,
      promptId,
      limit,
      lastSeq: ledger.summary.lastSeq,
    });
    const stalled = session.runner.link?.stalled ? ',"stalled":true' : "";
    return new Encoded(
      `{"session":${JSON.stringify(ledger.summary)},"events":${json},"next":${next}${stalled}}`,
    );
  },

  async wait(params, request) {
    const session = find(params, request);
    await awaitState(session, request, () => session.ledger.summary.status !== "running");
    return { session: session.ledger.summary };
  },

  queue(params, request) {
    const { ledger, turns } = find(params, request);
    const { remove } = params;
    if (remove !== undefined) {
      ledger.commit(
        () => turns.drop(remove, new Failure("prompt.dropped", "the prompt was removed from the queue")),
        "synced",
      );
    }
    return { session: ledger.summary, queue: turns.describeWaiting() };
  },

  allow(params, request) {
    const session = find(params, request);
    checkAllow(request.caller, params.relay, session.record);
    return answer(session, "allow", params, humanBehind(request.caller, params.relay)!);
  },

  deny: (params, request) =>
    answer(find(params, request), "deny", params, request.caller.human ?? request.caller.class),

  async cancel(params, request) {
    const session = find(params, request);
    const outcome = await session.cancel(params, request.caller.human ?? request.caller.class);
    return { session: session.ledger.summary, ...outcome };
  },

  async kill(params, request) {
    if (params.purge) await request.sessions.abortStart(params.session);
    const session = find(params, request);
    const dropped = await session.close(request.caller.human ?? request.caller.class);
    const kept = params.purge ? await request.sessions.purge(session) : null;
    const purged = !request.sessions.has(session);
    if (purged) await request.sessions.finishPurges();
    return { session: session.ledger.summary, dropped, purged, kept };
  },

  rename(params, request) {
    const session = find(params, request);
    request.sessions.rename(session, params.name);
    return { session: session.ledger.summary };
  },

  async set(params, request) {
    const session = find(params, request);
    const { model, effort, mode, policy, shared } = params;
    const tagsAfter = () =>
      Object.fromEntries(
        Object.entries({ ...session.record.tags, ...params.tags }).filter((tag): tag is [string, string] =>
          tag[1] !== null
        ),
      );
    const judge = () => {
      checkSet(request.caller, params, session.record);
      checkTagCount(tagsAfter());
    };
    judge();
    if (model ?? effort ?? mode) await session.tune({ model, effort, mode });
    session.ledger.commit((record) => {
      // Again, since the policy may have been narrowed while the agent was being tuned.
      judge();
      record.tags = tagsAfter();
      record.shared = shared ?? record.shared;
      record.policy = policy ?? record.policy;
      if (policy) session.permissions.reconsider();
    }, "synced");
    return { session: session.ledger.summary };
  },
};
