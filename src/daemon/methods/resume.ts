/** A start with `--resume`, which carries on one of an agent's own conversations. */
import { listConversations, readHistory } from "../../agents/conversations.ts";
import type { Environment } from "../../agents/environment.ts";
import { defaultHarness, type Harness, harnessNamed } from "../../agents/harnesses.ts";
import { may } from "../../guard/authority.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Origin } from "../../sessions/stored_session.ts";
import type { History } from "../../transcript/history.ts";
import type { Request } from "../services.ts";
import { installedHarnesses, listingLaunch, maySeeFolder } from "./conversations.ts";
import type { StartPlan } from "./start_plan.ts";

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
  const refuse = (reason: "remote.cwd_outside_roots" | "remote.field_refused", message: string) =>
    new Failure(reason, message, {
      fields: ["resume"],
      servedAs: request.principal.servedAs,
      policy: options.policy,
    });
  if (cwd !== undefined && !maySeeFolder(cwd, request)) {
    throw refuse("remote.cwd_outside_roots", "the conversation's folder is outside the host's roots");
  }
  if (cwd === undefined && !may(request.principal, "anyFolder") && !harness.findsByFolder) {
    throw refuse(
      "remote.field_refused",
      `${name} cannot tell whether the conversation's folder is in a root`,
    );
  }
  // Gemini CLI takes these for a place in its list, which would be another conversation at the next start.
  if (harness.findsByFolder && /^(latest|\d+)$/.test(id)) throw notFound(id, [harness]);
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

/** The origin of a session that has this conversation, with its history and a notice that says `what` it is. */
export function carryOn(conversationId: string, history: History | null, what: string): Origin {
  const gap = !history
    ? "; the agent remembers it, but cannot replay it here"
    : history.cut
    ? "; its beginning is too long to show"
    : "";
  return {
    conversationId,
    events: [...history?.events() ?? [], { type: "notice", kind: "carried_on", message: what + gap }],
  };
}
