/** Listing, reading and forking an agent's own conversations. */
import * as z from "zod";
import { failedWith, Failure } from "../protocol/failure.ts";
import type { Conversation } from "../protocol/machine_shapes.ts";
import { conversationId } from "../protocol/shapes.ts";
import { clip } from "../system/inert_text.ts";
import { History } from "../transcript/history.ts";
import { soundsLoggedOut } from "./agent_messages.ts";
import { agentEnvironment, type Launch } from "./environment.ts";
import { commandOf, withProgram } from "./harnesses.ts";
import { runProgram } from "../system/run_program.ts";
import { Probe } from "./probe.ts";

/** A list ends after this many pages, so that an agent which pages for ever cannot hold its caller. */
const MAX_PAGES = 200;
const LIST_TIMEOUT_MS = 30_000;

type Listed = Omit<Conversation, "ref">;

const page = z.object({ sessions: z.array(z.unknown()), nextCursor: z.string().nullish() });
const entry = z.object({
  sessionId: conversationId,
  cwd: z.string().max(4096),
  title: z.string().nullable().catch(null),
  updatedAt: z.string().max(40).nullable().catch(null),
});

/** The agent's conversations, and whether that is all of them; null when it cannot list. With `wanted` it stops there. */
export async function listConversations(
  launch: Launch,
  wanted?: string,
): Promise<{ conversations: Listed[]; complete: boolean } | null> {
  const { name, listCommand } = launch.harness;
  const printed = listCommand && await printedList(launch, listCommand);
  if (printed) return { conversations: conversationsIn(name, printed), complete: true };
  await using probe = await Probe.start(launch);
  if (!probe.abilities.capabilities.includes("list")) return null;
  const found = new Map<string, Listed>();
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES && (pages === 0 || cursor && !found.has(wanted ?? "")); pages++) {
    const answer = page.safeParse(await probe.call("session/list", { cursor })).data;
    if (!answer) throw new Failure("agent.protocol", `${name} gave no list of its conversations`);
    for (const conversation of conversationsIn(name, answer.sessions)) {
      found.set(conversation.id, conversation);
    }
    cursor = answer.nextCursor ?? undefined;
  }
  return { conversations: [...found.values()], complete: !cursor && !listCommand };
}

/** What the harness's own list command prints; undefined when that fails, as it may in another version. */
async function printedList(launch: Launch, command: string[]): Promise<unknown[] | undefined> {
  const { harness, env, cwd } = launch;
  const argv = commandOf({ ...harness, argv: withProgram(harness, command) }, env.PATH ?? "");
  const { stdout } = await runProgram(argv, {
    cwd,
    env: agentEnvironment(launch, "probe"),
    timeoutMs: LIST_TIMEOUT_MS,
  });
  try {
    return z.array(z.unknown()).parse(JSON.parse(stdout));
  } catch {
    return undefined;
  }
}

function conversationsIn(harness: string, infos: unknown[]): Listed[] {
  return infos.flatMap((info) => entry.safeParse(info).data ?? [])
    .map(({ sessionId: id, cwd, title, updatedAt }) => ({
      id,
      harness,
      cwd,
      title: title && clip(title, 200),
      updatedAt,
    }));
}

/** A conversation as the agent replays it; null when it can only be resumed, which replays nothing. */
export async function readHistory(launch: Launch, id: string): Promise<History | null> {
  await using probe = await Probe.start(launch);
  const { restoreMethods } = probe.abilities;
  if (restoreMethods.length === 0) {
    throw new Failure("agent.unsupported", `${probe.harness} cannot open an earlier conversation`);
  }
  if (!restoreMethods.includes("session/load")) return null;
  const history = new History();
  probe.onUpdate = (update, size) => history.add(update, size);
  await probe.call("session/load", { sessionId: id, ...probe.setup }).catch((error) => {
    if (!failedWith(error, "agent.error")) throw error;
    if (soundsLoggedOut(error.message.slice(probe.harness.length).replace(/\S*\/\S*/g, ""))) {
      throw new Failure("agent.auth_required", `${error.message}. It is not logged in`, error.facts);
    }
    // Codex refuses one that its own terminal program has open.
    const reason = /active.writer/.test(error.message) ? "conversation.in_use" : "conversation.not_found";
    throw new Failure(reason, `cannot open the conversation ${id}: ${error.message}`, error.facts);
  });
  return history;
}

/** Has the agent copy a conversation, and returns the copy's id; null when it cannot fork. */
export async function forkConversation(launch: Launch, id: string): Promise<string | null> {
  await using probe = await Probe.start(launch);
  const { capabilities, restoreMethods } = probe.abilities;
  if (!capabilities.includes("fork") || restoreMethods.length === 0) return null;
  const answer = await probe.call("session/fork", { sessionId: id, ...probe.setup });
  const fork = z.object({ sessionId: conversationId }).safeParse(answer).data?.sessionId;
  if (fork === undefined || fork === id) {
    throw new Failure("agent.protocol", `${probe.harness} gave its fork no id of its own`);
  }
  return fork;
}
