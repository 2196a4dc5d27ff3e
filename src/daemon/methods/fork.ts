/** A start that forks a session. */
import { forkConversation, readHistory } from "../../agents/conversations.ts";
import type { Launch } from "../../agents/environment.ts";
import { withDefaults } from "../../config/presets.ts";
import { may } from "../../guard/authority.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { isGiven } from "../../protocol/vocabulary.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import { mergeRules } from "../../rules/merge.ts";
import { delay } from "../../system/waiting.ts";
import { handoverOf, movedFolderNote, Summary } from "../../transcript/summary.ts";
import { exportConversation, importConversation } from "../../agents/conversation_transfer.ts";
import { TemporaryFolder } from "../../code/temporary_folder.ts";
import { takesCheckpoints } from "../../sessions/record.ts";
import { ownFolderOf } from "../../workspace/own_folder.ts";
import { copyForFork } from "../code/staged_start.ts";
import type { Request } from "../services.ts";
import { passesMeta } from "./reopening.ts";
import { carryOn } from "./resume.ts";
import type { StartPlan } from "./start_plan.ts";

const notice = (kind: string, message: string) => ({ type: "notice" as const, kind, message });

/** Makes the source's folder, policy and fields the start's, so that they are judged as if the caller had given them. */
export function planFork({ options: asked }: StartPlan, ref: string, request: Request): StartPlan {
  const source = request.sessions.resolve(ref, false);
  const { spec, askingModes, secretOptions } = source;
  if (passesMeta(spec) && !may(request.principal, "passMeta")) {
    const facts = { fields: ["fork"], servedAs: request.principal.servedAs, policy: spec.policy };
    throw new Failure(
      "remote.field_refused",
      `${spec.name} has a _meta, which another machine cannot give`,
      facts,
    );
  }
  const sameAgent = (asked.harness ?? spec.harness) === spec.harness;
  const ownFolder = ownFolderOf(spec) !== null && asked.cwd === undefined && !asked.scratch &&
    !asked.worktree;
  if (source.summary.movedTo) source.checkSettled();
  const options = withDefaults({
    harness: spec.harness,
    model: spec.model ?? undefined,
    effort: asked.model === undefined ? spec.effort ?? undefined : undefined,
    cwd: asked.scratch || ownFolder ? undefined : spec.cwd,
    policy: spec.policy,
    tags: spec.tags,
    additionalDirectories: spec.additionalDirectories,
    systemPrompt: spec.systemPrompt,
    questions: spec.questions,
    orchestrate: spec.orchestrate,
    meta: sameAgent ? spec.meta : undefined,
    ...secretOptions,
  }, asked);
  const gave = (spec.preset?.gave ?? []).filter((name) => !isGiven(asked[name]));
  const { principal, config: { current: { peerPolicies } } } = request;
  // Without its source's allow rules a fork only asks more, so a caller that may not give them goes without.
  const allow = may(principal, "startAllowing", { relay: asked.relay, peerPolicies })
    ? spec.allow
    : undefined;
  return {
    options: { ...options, ...mergeRules([asked, { allow }]) },
    storedEnv: { ...secretOptions.env, ...asked.storeEnv && asked.env },
    preset: spec.preset && { ...spec.preset, gave },
    // A mode that does not ask is a person's choice for one session.
    mode: sameAgent && spec.mode !== null && askingModes?.includes(spec.mode) ? spec.mode : undefined,
    // An empty scratch folder's copy is just another.
    makeCopy: ownFolder && takesCheckpoints(source.record)
      ? (id, name) => copyForFork(source, id, name, request)
      : undefined,
    source,
    begin: (launch) => branch(source, launch, sameAgent, request),
  };
}

/** The agent's own fork of the conversation, or else a summary of the transcript. */
async function branch(
  source: LiveSession,
  launch: Launch,
  sameAgent: boolean,
  request: Request,
): Promise<Origin> {
  const { spec: { name, harness }, conversationId } = source;
  let why = sameAgent ? `${harness} cannot fork` : `${name} runs ${harness}`;
  if (sameAgent && conversationId !== null) {
    try {
      const elsewhere = launch.cwd !== source.spec.cwd;
      // opencode's own fork stays in the folder that it began in.
      const copied = elsewhere ? await copyConversation(source, conversationId, launch, request) : undefined;
      const fork = copied?.id ?? await forkConversation(launch, conversationId);
      if (fork !== null) {
        const origin = carryOn(fork, await readHistory(launch, fork), `this session is a fork of ${name}`);
        return {
          ...origin,
          undo: copied?.undo,
          handover: elsewhere ? movedFolderNote(launch.cwd) : undefined,
        };
      }
    } catch (error) {
      if (!failedWith(error, "agent.error", "conversation.not_found")) throw error;
      why = `the fork failed (${error.message})`;
    }
  }
  const summary = await summarize(source);
  if (summary === "") {
    return {
      events: [notice("carried_on", `this session is a fork of ${name}, in which nothing has been said`)],
    };
  }
  const message =
    `this session is a fork of ${name}. Since ${why}, ${launch.harness.name} does not get that conversation ` +
    `itself, but this summary of its transcript, with its first prompt:\n\n${summary}`;
  return { handover: handoverOf(summary), events: [notice("summary", message)] };
}

async function copyConversation(source: LiveSession, id: string, launch: Launch, { home }: Request) {
  using temp = new TemporaryFolder(home);
  const file = temp.next();
  return await exportConversation(await source.launch(), id, file)
    ? await importConversation(launch, file)
    : undefined;
}

async function summarize(source: LiveSession): Promise<string> {
  const summary = new Summary();
  for (let since = 0, { lastSeq } = source.summary; since < lastSeq; await delay(0)) {
    const { json, next } = source.readEvents({ since });
    summary.add(JSON.parse(json));
    since = next;
  }
  return summary.text();
}
