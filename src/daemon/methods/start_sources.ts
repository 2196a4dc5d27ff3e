/** A start that carries on from somewhere: `--resume` of an agent's conversation, or `fork` of a session. */
import { forkConversation, listConversations, readHistory } from "../../agents/conversations.ts";
import type { Environment, Launch } from "../../agents/environment.ts";
import { defaultHarness, type Harness, harnessNamed } from "../../agents/harnesses.ts";
import { withDefaults } from "../../config/presets.ts";
import { may } from "../../guard/authority.ts";
import { failedWith, Failure } from "../../protocol/failure.ts";
import { isGiven } from "../../protocol/vocabulary.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import { delay } from "../../system/waiting.ts";
import type { History } from "../../transcript/history.ts";
import { Summary } from "../../transcript/summary.ts";
import type { Request } from "../services.ts";
import { installedHarnesses, listingLaunch, maySeeFolder } from "./conversations.ts";
import { passesMeta } from "./reopening.ts";
import type { StartPlan } from "./start_plan.ts";

const notice = (kind: string, message: string) => ({ type: "notice" as const, kind, message });

/** A refusal that the same command, run on this machine itself, would not get. */
function onlyHere(
  reason: "remote.cwd_outside_roots" | "remote.field_refused",
  field: string,
  message: string,
  { principal }: Request,
  policy?: string,
): Failure {
  return new Failure(reason, message, { fields: [field], servedAs: principal.servedAs, policy });
}

/** Finds the conversation, and makes its agent and its folder the start's. */
export async function planResume(
  plan: StartPlan,
  id: string,
  env: Environment,
  request: Request,
): Promise<StartPlan> {
  const { options } = plan;
  const config = request.config.current;
  const first = harnessNamed(options.harness ?? defaultHarness(config, env.PATH ?? ""), config);
  const others = options.harness
    ? []
    : installedHarnesses(env, request).filter(({ name }) => name !== first.name);
  const { harness, cwd } = await locate(id, first, others, env, request);
  const { name } = harness;
  if (
    cwd === undefined
      ? !may(request.principal, "anyFolder") && !harness.findsByFolder
      : !maySeeFolder(cwd, request)
  ) {
    throw cwd === undefined
      ? onlyHere(
        "remote.field_refused",
        "resume",
        `${name} cannot tell whether the conversation's folder is in a root`,
        request,
        options.policy,
      )
      : onlyHere(
        "remote.cwd_outside_roots",
        "resume",
        "the conversation's folder is outside the host's roots",
        request,
        options.policy,
      );
  }
  request.sessions.checkUnheld(name, id);
  const folder = options.scratch ? undefined : options.cwd ?? cwd ?? options.shellEnv?.PWD;
  if (folder === undefined && cwd === undefined) {
    throw new Failure(
      "conversation.not_found",
      `${name} cannot list its conversations, so name this one's folder with --cwd`,
    );
  }
  return {
    ...plan,
    options: { ...options, harness: name, cwd: folder },
    async begin(launch) {
      const history = await readHistory(launch, id);
      // An agent may open any id, as a conversation with nothing in it.
      if (cwd === undefined && (history?.isEmpty ?? true)) throw notFound(id, [harness]);
      return carryOn(id, history, `this session carries on ${name}'s conversation ${id}`);
    },
  };
}

/** The agent that lists the conversation, with its folder; or else `first`, if that one cannot list. */
async function locate(
  id: string,
  first: Harness,
  others: Harness[],
  env: Environment,
  request: Request,
): Promise<{ harness: Harness; cwd?: string }> {
  const lookIn = async (harness: Harness) => {
    const list = await listConversations(listingLaunch(harness, env, request), id);
    return { harness, lists: list !== null, cwd: list?.conversations.find((it) => it.id === id)?.cwd };
  };
  const looking = lookIn(first);
  const found = await looking.catch(() => undefined);
  if (found?.cwd !== undefined) return found;
  const elsewhere = await Promise.all(others.map((harness) => lookIn(harness).catch(() => undefined)));
  const other = elsewhere.find((it) => it?.cwd !== undefined);
  if (other) return other;
  if (!(await looking).lists) return { harness: first };
  throw notFound(id, [first, ...elsewhere.flatMap((it) => it?.lists ? [it.harness] : [])]);
}

function notFound(id: string, searched: Harness[]): Failure {
  return new Failure(
    "conversation.not_found",
    `there is no conversation ${id} among those of ${searched.map(({ name }) => name).join(", ")}`,
  );
}

function carryOn(conversationId: string, history: History | null, what: string): Origin {
  const gap = !history
    ? "; the agent remembers it, but cannot replay it here"
    : history.cut
    ? "; its beginning is too long to show"
    : "";
  return { conversationId, events: [...history?.events() ?? [], notice("carried_on", what + gap)] };
}

/** Makes the source's folder, policy and fields the start's, so that they are judged as if the caller had given them. */
export function planFork({ options: asked }: StartPlan, ref: string, request: Request): StartPlan {
  const source = request.sessions.resolve(ref, false);
  const { spec, askingModes, secretOptions } = source;
  if (passesMeta(spec) && !may(request.principal, "passMeta")) {
    throw onlyHere(
      "remote.field_refused",
      "fork",
      `${spec.name} has a _meta, which another machine cannot give`,
      request,
      spec.policy,
    );
  }
  const sameAgent = (asked.harness ?? spec.harness) === spec.harness;
  const options = withDefaults({
    harness: spec.harness,
    model: spec.model ?? undefined,
    effort: asked.model === undefined ? spec.effort ?? undefined : undefined,
    cwd: asked.scratch ? undefined : spec.cwd,
    policy: spec.policy,
    tags: spec.tags,
    additionalDirectories: spec.additionalDirectories,
    systemPrompt: spec.systemPrompt,
    questions: spec.questions,
    meta: sameAgent ? spec.meta : undefined,
    ...secretOptions,
  }, asked);
  const gave = (spec.preset?.gave ?? []).filter((name) => !isGiven(asked[name]));
  return {
    options,
    storedEnv: { ...secretOptions.env, ...asked.storeEnv && asked.env },
    preset: spec.preset && { name: spec.preset.name, gave },
    // A mode that does not ask is a person's choice for one session.
    mode: sameAgent && spec.mode !== null && askingModes?.includes(spec.mode) ? spec.mode : undefined,
    sharesScratch: options.cwd === spec.cwd && spec.cwd.startsWith(`${request.home.scratch}/`),
    source,
    begin: (launch) => branch(source, launch, sameAgent),
  };
}

/** The agent's own fork of the conversation, or else a summary of the transcript. */
async function branch(source: LiveSession, launch: Launch, sameAgent: boolean): Promise<Origin> {
  const { spec: { name, harness }, conversationId } = source;
  let why = sameAgent ? `${harness} cannot fork` : `${name} runs ${harness}`;
  if (sameAgent && conversationId !== null) {
    try {
      const fork = await forkConversation(launch, conversationId);
      if (fork !== null) {
        return carryOn(fork, await readHistory(launch, fork), `this session is a fork of ${name}`);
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
  const handover =
    "You are taking over a conversation in this folder. This summary of it is background, and the " +
    `user's new message follows it.\n\n<earlier-conversation>\n${summary}\n</earlier-conversation>`;
  return { handover, events: [notice("summary", message)] };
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
