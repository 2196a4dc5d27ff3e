/** What `compare` does. */
import { stableRef } from "../../../client/follow.ts";
import { callWithRetry } from "../../../client/retry.ts";
import type { ChangedFile } from "../../../protocol/code_shapes.ts";
import { Failure } from "../../../protocol/failure.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { badArgument, type FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { Deadline } from "../../framework/deadline.ts";
import { MemberContext } from "../../framework/member_context.ts";
import { approvalNeeded, describeRequest } from "../../output/requests.ts";
import { failedResult, type MemberResult } from "../bulk/results.ts";
import { startFrom } from "../start/start_flags.ts";
import { startSession } from "../start/start_session.ts";
import { type PromptInput, readPrompt } from "../turn/prompt_input.ts";
import { runTurn } from "../turn/send_prompt.ts";
import { turnArgs } from "../turn/turn_flags.ts";
import type { COMPARE_FLAGS } from "./flags.ts";
import { type Entrant, printComparison, ProgressBoard } from "./show_comparison.ts";

const MAX_AGENTS = 32;

type Flags = FlagValues<typeof COMPARE_FLAGS>;

/** What all the entrants share. */
interface Task {
  context: Context;
  flags: Flags;
  prompt: PromptInput;
  id: string;
  deadline: Deadline;
}

/** Runs the task with each agent, and prints the results. @throws {Failure} If all have failed. */
export async function runComparison(context: Context, flags: Flags, words: string[]): Promise<void> {
  const { length } = flags.harness;
  if (length === 0 || length > MAX_AGENTS) throw badArgument(`name each agent with -m, up to ${MAX_AGENTS}`);
  const prompt = await readPrompt(context, words, flags, true);
  using deadline = new Deadline(context, flags.timeout);
  const id = crypto.randomUUID().slice(0, 6);
  const [task, tag] = [
    { context, flags, prompt: { ...prompt, discard() {} }, id, deadline },
    `compare=${id}`,
  ];
  const entrants = flags.harness.map((agent, at): Entrant => {
    const nth = flags.harness.filter((other, before) =>
      before <= at && nameFor(other) === nameFor(agent)
    ).length;
    return {
      name: `${nameFor(agent)}${nth > 1 ? `-${nth}` : ""}-${id}`,
      step: "starting",
      result: {
        ref: null,
        agent,
        stopReason: null,
        reply: "",
        files: [],
        check: null,
        seconds: null,
        cost: null,
      },
    };
  });
  // A mistake in the flags is the command's, and not each agent's.
  await startOf({ ...task, flags: { ...flags, host: undefined } }, entrants[0]!);
  {
    using board = new ProgressBoard(context, tag, entrants);
    // The first start sends the history, which the others then find there.
    const first = start(task, entrants[0]!);
    await Promise.all(entrants.map(async (entrant, at) => {
      try {
        const session = await (at === 0 ? first : first.catch(() => {}).then(() => start(task, entrant)));
        await compete(task, entrant, session, (step) => board.set(entrant, step));
      } catch (error) {
        addFailure(entrant.result, error);
      }
      board.set(entrant, entrant.result.error ? "failed" : "done");
    }));
  }
  const results = entrants.map(({ result }) => result);
  if (!context.json) printComparison(context, tag, entrants);
  if (deadline.signal.aborted && deadline.signal.reason.reason === "cli.interrupted") {
    throw deadline.signal.reason.withFacts({ tag, results });
  }
  if (results.every(({ error }) => error)) {
    throw new Failure("bulk.failed", "every agent has failed", { tag, results });
  }
  context.print({ tag, results }, () => "");
}

function nameFor(agent: string): string {
  return agent.replace(/[^A-Za-z\d]+/g, "-").replace(/^-|-$/g, "").slice(0, 60) || "agent";
}

function addFailure(result: MemberResult, error: unknown): void {
  const { error: described, reply = result.reply, stopReason = result.stopReason } = failedResult(
    null,
    error,
  );
  Object.assign(result, { reply, stopReason, error: result.error ?? described });
}

function startOf({ context, flags, id }: Task, { name, result }: Entrant) {
  const given = { ...flags, harness: result.agent, name, sync: true, tag: [...flags.tag, `compare=${id}`] };
  return startFrom(
    context,
    { env: [], mcp: [], "add-dir": [], ...given } as unknown as Parameters<typeof startFrom>[1],
  );
}

async function start(task: Task, entrant: Entrant): Promise<Session> {
  const { context, flags, prompt, deadline } = task;
  deadline.signal.throwIfAborted();
  return await deadline.race(startSession(new MemberContext(context), {
    start: await startOf(task, entrant),
    command: { verb: "run", sendFlags: turnArgs(flags) },
    prompt,
    fix: flags.fix,
  }));
}

/** Takes a started session through its turn and its check, and fills its result in. */
async function compete(
  task: Task,
  { result }: Entrant,
  session: Session,
  onStep: (step: string) => void,
): Promise<void> {
  const { context, flags, prompt, deadline } = task;
  const [member, address, began] = [new MemberContext(context), stableRef(session), performance.now()];
  result.ref = session.ref;
  onStep("working");
  try {
    (await runTurn(member, address, prompt, {
      ...flags,
      quiet: true,
      "no-wait": false,
      "prompt-id": undefined,
    }, deadline))();
    Object.assign(result, { stopReason: member.value.stopReason, reply: member.value.reply });
  } catch (error) {
    addFailure(result, error);
  }
  result.seconds = Math.round((performance.now() - began) / 100) / 10;
  // Before the check, which may leave files of its own.
  const retry = result.error ? { giveUpMs: 0 } : deadline.retry;
  const diff = await callWithRetry(context.daemon.call, "diff", { session: address }, retry);
  Object.assign(result, {
    files: diff.files satisfies ChangedFile[],
    cost: diff.session.usage?.cost ?? null,
  });
  if (flags.check === undefined || result.error) return;
  onStep("checking");
  await deadline.race(check(task, address, flags.check, result)).catch((error) => {
    result.checkProblem = Failure.from(error).message;
  });
}

async function check(
  { context, flags, deadline }: Task,
  session: string,
  command: string,
  result: MemberResult,
): Promise<void> {
  const [{ call }, checkId] = [context.daemon, crypto.randomUUID()];
  let seen: string | undefined;
  for (;;) {
    const answer = await callWithRetry(call, "check", { session, checkId, command, seen }, deadline.retry);
    if (answer.outcome) {
      const { status, problem } = answer.outcome;
      return void Object.assign(result, {
        check: status,
        checkProblem: status === null ? problem : undefined,
      });
    }
    const [request] = answer.session.pending;
    if (!request || request.id === seen) continue;
    seen = request.id;
    if (flags["on-permission"] === "fail") throw approvalNeeded([answer.session], {});
    if (flags["on-permission"] === "deny") await call("deny", { session, id: seen });
    else context.notice(`waiting for approval: ${describeRequest(answer.session, request)}`);
  }
}
