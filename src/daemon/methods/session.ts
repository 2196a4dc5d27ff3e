/** The methods that are about one session on this daemon. */
import { builtInHarness } from "../../agents/harnesses.ts";
import { checkAllow, checkMayDiscard, checkSet, promptFrom, seesSharedOnly } from "../../guard/access.ts";
import { Failure } from "../../protocol/failure.ts";
import { MAX_TAGS, POLL_MS } from "../../protocol/limits.ts";
import type { SESSION_METHODS } from "../../protocol/methods/session.ts";
import { may } from "../../guard/authority.ts";
import type { Params } from "../../protocol/methods.ts";
import { isGiven } from "../../protocol/vocabulary.ts";
import { serverNames, type SessionSpec } from "../../sessions/record.ts";
import { loadPart } from "../../sessions/daemon_context.ts";
import { rulesInForce } from "../../sessions/session_rules.ts";
import { checkCopiesExist } from "../../workspace/attachments_folder.ts";
import { identify } from "../../system/processes.ts";
import { notAllowable } from "../../sessions/permissions.ts";
import { Encoded, exceeds } from "../../protocol/rpc.ts";
import type { Content, Session } from "../../protocol/shapes.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Handlers, Request } from "../services.ts";

/** How long a page that holds only a turn's prompt waits for the agent's first output. */
const FIRST_OUTPUT_MS = 2;
/** Room for the request around a prompt, with the agent's id for the conversation. */
const PROMPT_ENVELOPE_BYTES = 2048;

/** The session that a call names, as far as its caller may see it. */
export function find({ session }: { session: string }, { sessions, principal }: Request): LiveSession {
  return sessions.resolve(session, seesSharedOnly(principal));
}

/** Waits for a session to reach a state, and looks it up again: it may have been removed or unshared. */
async function awaitState(session: LiveSession, request: Request, reached: () => boolean): Promise<void> {
  await session.changed.until(
    () => reached() || !request.sessions.has(session) || request.db.damage !== null,
    POLL_MS,
    request.signal,
  );
  request.signal.throwIfAborted();
  request.db.checkUndamaged();
  if (!request.sessions.has(session)) {
    throw new Failure("session.not_found", `${session.spec.name} was removed`);
  }
  find({ session: session.spec.id }, request);
}

/** @throws {Failure} When there are more tags than a session may have. */
export function checkTagCount(tags: Record<string, string>): void {
  if (Object.keys(tags).length > MAX_TAGS) {
    throw new Failure("tags.too_many", `a session takes ${MAX_TAGS} tags at most`);
  }
}

/** @throws {Failure} When a command that could cost work was given only a prefix of the session's name or id. */
export function checkWholeName({ name, sessionId }: Session, typed: string, command: string): void {
  if (typed === name || typed === sessionId) return;
  throw new Failure(
    "session.not_found",
    `${command} takes a whole name, and there is no "${typed}"; did you mean "${name}"?`,
  );
}

/** Refuses a prompt that would end the agent, before it is queued. */
export function checkPromptSize(harness: string, content: Content): void {
  const limit = builtInHarness(harness)?.maxMessageBytes;
  if (limit === undefined || !exceeds(JSON.stringify(content), limit - PROMPT_ENVELOPE_BYTES)) return;
  const message = `the prompt is larger than the ${limit >> 20} MiB that ${harness} takes; ` +
    "put it in a file, and give that with --attach";
  throw new Failure("message.too_large", message, { harness, limit });
}

function checkDiscard(session: LiveSession, params: Params<"kill">, { principal }: Request): void {
  if (!params.purge) throw new Failure("rpc.invalid_params", "discard goes with purge");
  checkMayDiscard(principal);
  checkWholeName(session.summary, params.session, "--discard");
}

/** Stores a prompt with its files, and says whether it was there already. */
async function submit(
  session: LiveSession,
  id: string,
  params: Params<"send">,
  request: Request,
): Promise<boolean> {
  const { attachments = [], steer = false, retryOf } = params;
  const prompt = promptFrom(request.principal, params.prompt);
  if (retryOf !== undefined && !session.hasPrompt(id)) checkCopiesExist(session.spec, prompt);
  const hasFiles = attachments.length > 0 ||
    session.takesImages === false && prompt.some(({ type }) => type === "image");
  using attached = hasFiles
    ? await (await loadPart(() => import("../attachments.ts"))).attach(
      session,
      { id, content: prompt },
      attachments,
      request,
    )
      .catch((error) => {
        // An earlier call with this id has used the uploads up.
        if (!session.hasPrompt(id)) throw error;
      }) ?? null
    : null;
  // It may have been removed or unshared while the files were copied.
  if (hasFiles) find({ session: session.spec.id }, request);
  const content = attached?.content ?? prompt;
  checkPromptSize(session.spec.harness, content);
  const deniedBy = params.onPermission && request.principal.name;
  const { repeated } = session.submit({ id, content, deniedBy }, steer, retryOf);
  if (!repeated) attached?.keep();
  return repeated;
}

/** What a session was given at its start, without its secrets. */
function givenTo(spec: SessionSpec) {
  const { envNames = [], additionalDirectories, systemPrompt, questions } = spec;
  return {
    env: envNames,
    mcpServers: serverNames(spec),
    additionalDirectories,
    systemPrompt: !!systemPrompt,
    questions: !!questions,
  };
}

function answer(
  session: LiveSession,
  decision: "allow" | "deny",
  choice: { id?: string; optionId?: string; message?: string },
  by: string,
) {
  const { id, title } = session.answer(decision, choice, by);
  return { session: session.summary, id, title };
}

export const SESSION_HANDLERS: Handlers<keyof typeof SESSION_METHODS> = {
  async info(params, request) {
    const asks = params.whyAwake && may(request.principal, "inspect");
    const staysAwake = asks && await find(params, request).whyAwake() || undefined;
    const { summary, choices, spec, askingModes, record: { state: { turns } } } = find(params, request);
    const rules =
      rulesInForce(spec, request).flatMap(({ rules }) => Object.values(rules).flatMap((list) => list ?? []))
        .length;
    const given = may(request.principal, "inspect")
      ? { ...givenTo(spec), rules: rules || undefined }
      : undefined;
    return { session: summary, choices, askingModes: askingModes ?? undefined, turns, given, staysAwake };
  },

  async send(params, request) {
    const session = find(params, request);
    const promptId = params.promptId ?? crypto.randomUUID();
    const repeated = await submit(session, promptId, params, request);
    const { turnId, since } = await session.placed(promptId, request.signal);
    return {
      session: session.summary,
      promptId,
      turnId,
      since,
      repeated,
      denies: params.onPermission && true,
    };
  },

  async upload(params, request) {
    const { receiveChunk } = await loadPart(() => import("../attachments.ts"));
    return { size: receiveChunk(find(params, request), params, request) };
  },

  async events(params, request) {
    const session = find(params, request);
    const { tail, promptId, limit } = params;
    const since = tail === undefined ? params.since ?? 0 : Math.max(0, session.summary.lastSeq - tail);
    if (params.wait && session.summary.lastSeq <= since) {
      const { revision = session.summary.revision } = params;
      const { stalled } = session;
      await awaitState(
        session,
        request,
        () => session.summary.revision !== revision || session.stalled !== stalled,
      );
    }
    // A turn that has only just begun may have its first output in a moment, and one page then carries both.
    if (params.wait && session.turnSince === since && session.summary.lastSeq === since + 1) {
      await session.changed.wait(FIRST_OUTPUT_MS, request.signal);
      find({ session: session.spec.id }, request);
    }
    // Whoever hears that a turn has ended may go on to change the files, or to ask what the turn changed.
    if (params.wait && session.record.state.checkpointDue) {
      await session.checkpointTaken();
      find({ session: session.spec.id }, request);
    }
    const { summary, stalled } = session;
    const recent = params.wait && limit === undefined
      ? session.stored.recent.after({ since, promptId })
      : null;
    const { json, next } = recent
      ? { ...recent, next: summary.lastSeq }
      : session.readEvents({ since, promptId, limit });
    return new Encoded(
      `{"session":${JSON.stringify(summary)},"events":${json},"next":${next}${
        stalled ? ',"stalled":true' : ""
      }}`,
      recent ? { session: summary, events: recent.events, next, ...stalled && { stalled } } : undefined,
    );
  },

  async wait(params, request) {
    const session = find(params, request);
    await awaitState(session, request, () => session.summary.status !== "running");
    await session.checkpointTaken();
    return { session: session.summary };
  },

  queue(params, request) {
    const session = find(params, request);
    if (params.release && !may(request.principal, "releaseQueue", { relay: params.relay })) {
      throw new Failure(
        "permission.person_required",
        "only a person may run prompts that came from a host or an archive",
      );
    }
    if (params.remove !== undefined) session.removeFromQueue(params.remove);
    if (params.release) session.releaseQueue();
    return { session: session.summary, queue: session.queue() };
  },

  async allow(params, request) {
    const session = find(params, request);
    const { pending } = session.summary;
    const meant = pending.filter(({ id }) => id === (params.id ?? id));
    const [question] = meant.every(({ type }) => type === "question") ? meant : [];
    if (question) throw notAllowable(question.id);
    const by = checkAllow(request.principal, params.relay, {
      ...session.spec,
      askingModes: session.askingModes,
    });
    if (params.always === undefined) return answer(session, "allow", params, by);
    return await (await loadPart(() => import("./rules.ts"))).allowAlways(session, params, by, request);
  },

  deny: (params, request) => answer(find(params, request), "deny", params, request.principal.name),

  async answer(params, request) {
    const { checkAnswer } = await loadPart(() => import("../answer_check.ts"));
    const session = find(params, request);
    const { id, title, fields } = session.question(params.id);
    session.answerQuestion(id, checkAnswer(fields, params.values), request.principal.name);
    return { session: session.summary, id, title };
  },

  async native(params, request) {
    const [session, { principal }] = [find(params, request), request];
    const holder = may(principal, "terminal") && principal.pid !== null ? identify(principal.pid) : null;
    if (!holder) {
      throw new Failure(
        "permission.person_required",
        "only a person at a terminal may open the agent's own program",
      );
    }
    const program = await session.lend(holder);
    const { mcpServers, additionalDirectories, systemPrompt } = session.spec;
    const given = {
      "MCP servers": mcpServers,
      "additional folders": additionalDirectories,
      "system prompt": systemPrompt,
      "rules": rulesInForce(session.spec, request),
    };
    const leftOut = Object.entries(given).flatMap(([what, value]) => isGiven(value) ? [what] : []);
    return { session: session.summary, program, leftOut };
  },

  async native_end(params, request) {
    const session = find(params, request);
    await session.takeBack(request.principal.pid);
    return { session: session.summary };
  },

  async cancel(params, request) {
    const session = find(params, request);
    const outcome = await session.cancel(params, request.principal.name);
    return { session: session.summary, ...outcome };
  },

  async kill(params, request) {
    if (params.purge) await request.sessions.abortStart(params.session, seesSharedOnly(request.principal));
    const session = find(params, request);
    if (params.discard) checkDiscard(session, params, request);
    // It may be the only copy that is left.
    else if (session.record.state.move?.phase === "arriving") session.checkSettled();
    const dropped = await session.close(request.principal.name);
    const { kept, unreturned } = params.purge ? await request.sessions.purge(session, params.discard) : {};
    const purged = !request.sessions.has(session);
    if (purged) await request.sessions.finishPurges([session.spec.id]);
    return {
      session: session.summary,
      dropped,
      purged,
      kept: kept?.path ?? null,
      keptBecause: kept?.because,
      unreturned,
    };
  },

  async sleep(params, request) {
    const session = find(params, request);
    await session.sleep();
    return { session: session.summary };
  },

  async wake(params, request) {
    const session = find(params, request);
    await session.wake();
    return { session: session.summary };
  },

  rename(params, request) {
    const session = find(params, request);
    request.sessions.rename(session, params.name);
    return { session: session.summary };
  },

  async set(params, request) {
    const session = find(params, request);
    const { model, effort, mode, policy, shared } = params;
    const tagsAfter = () =>
      Object.fromEntries(
        Object.entries({ ...session.spec.tags, ...params.tags }).filter((tag): tag is [string, string] =>
          tag[1] !== null
        ),
      );
    const judge = () => {
      checkSet(request.principal, params, { ...session.spec, askingModes: session.askingModes });
      checkTagCount(tagsAfter());
    };
    judge();
    if (model ?? effort ?? mode) await session.changeSettings({ model, effort, mode });
    // Again, since the policy may have been narrowed while the agent was being set.
    judge();
    await session.update({ tags: tagsAfter(), shared, policy });
    return { session: session.summary };
  },
};
