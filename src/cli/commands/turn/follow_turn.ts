import { failedWith, Failure } from "../../../protocol/failure.ts";
import { stableRef, withRetry } from "../../../client/follow.ts";
import { markRead } from "../../../client/mark_read.ts";
import type { Result } from "../../../protocol/methods.ts";
import type { EventOf, PendingRequest, Session } from "../../../protocol/shapes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import type { Deadline } from "../../framework/deadline.ts";
import { approvalNeeded, describeRequest } from "../../output/requests.ts";
import { TurnPrinter } from "../../output/turn_printer.ts";
import type { TurnFlags } from "./turn_flags.ts";
import type { ApprovalPrompt } from "../../terminal/approval_prompt.ts";
import { followPausing } from "../../terminal/follow_pausing.ts";

/** A turn that has ended. `reply` is gathered only for `--json`; otherwise it has been printed. */
export interface TurnResult {
  reply: string;
  end: EventOf<"turn_end">;
}

/** Follows a prompt's turn to its end, printing it and dealing with what it asks. */
export async function followTurn(
  context: Context,
  sent: Result<"send">,
  flags: TurnFlags,
  deadline: Deadline,
): Promise<TurnResult> {
  const { promptId, turnId, since } = sent;
  const { call } = context.daemon;
  let session = sent.session;
  using printer = new TurnPrinter(context, flags.quiet);
  using waits = new WaitNotices(context, turnId);
  using asking = new DisposableStack();
  /** This is undefined until the first request, and null when nobody here can be asked. */
  let approval: ApprovalPrompt | null | undefined =
    context.interactive && (flags["on-permission"] ?? "wait") === "wait" ? undefined : null;

  async function follow(): Promise<TurnResult> {
    if (!sent.repeated) await handleWaits();
    const from = { session: stableRef(session), since, promptId: turnId };
    const paused = (page: Result<"events">) => approval?.staysOpen(page) ?? false;
    for await (const page of followPausing(call, from, deadline.retry, paused)) {
      session = page.session;
      waits.stalled = !!page.stalled;
      await printer.show(page.events);
      const end = page.events.find((event) => event.type === "turn_end");
      if (end && context.io.isTerminal("stdout")) await markRead(call, session);
      if (end) return { reply: printer.gathered, end };
      if (page.next < session.lastSeq) continue;
      await handleWaits();
    }
    throw new Error("The event stream ended before the turn did");
  }

  /** Asks about the pending requests or applies `--on-permission` to them, and says what the turn waits for. */
  async function handleWaits(): Promise<void> {
    if (session.pending.length > 0 && approval !== null) {
      approval ??= asking.use(
        await (await import("../../terminal/approval_prompt.ts")).ApprovalPrompt.forPerson(context, deadline),
      );
      if (approval) printer.endLine();
      await approval?.ask(session);
    }
    for (const request of session.pending) await applyOnPermission(request);
    waits.update(
      approval && session.pending.length > 0 ? { ...session, pending: [], promptId: null } : session,
    );
  }

  async function applyOnPermission({ id, promptId: askedIn }: PendingRequest): Promise<void> {
    if (flags["on-permission"] === "fail") throw approvalNeeded([session], { ref: session.ref, promptId });
    if (flags["on-permission"] !== "deny" || askedIn !== turnId) return;
    const deny = () => call("deny", { session: stableRef(session), id }, deadline.signal);
    await withRetry(deny, deadline.retry).catch((error) => {
      if (!failedWith(error, "permission.not_pending")) throw error;
    });
  }

  try {
    return await deadline.race(follow());
  } catch (error) {
    asking.dispose();
    const { ref } = session;
    if (failedWith(error, "session.not_found")) {
      throw new Failure("prompt.dropped", `${ref} was removed before the turn ended`, { ref, promptId });
    }
    if (!failedWith(error, "cli.timeout", "cli.interrupted")) throw error;
    const running = session.promptId === turnId;
    const state = running
      ? `the turn in ${ref} is still running; ${acpmux("cancel", ref)} stops it`
      : `the prompt still waits in the queue of ${ref}; ${
        acpmux("queue", ref, "--remove", promptId)
      } drops it`;
    throw error.withFacts({ ref, promptId, running, try: acpmux("wait", ref) }, `${error.message}: ${state}`);
  }
}

/** Says what a turn is held up by: the queue, a person, or the disk. */
class WaitNotices implements Disposable {
  /** Whether the daemon is unable to store the agent's output. */
  stalled = false;
  #notices = new Map<string, Disposable>();

  constructor(private readonly context: Context, private readonly turnId: string) {}

  update(session: Session): void {
    // Each thing that the turn waits for, with the milliseconds after which that is said.
    const delays = new Map(
      session.pending.map((
        request,
      ) => [
        `${request.type === "question" ? "an answer" : "approval"}: ${describeRequest(session, request)}`,
        200,
      ]),
    );
    if (session.promptId !== null && session.promptId !== this.turnId) {
      delays.set(`the turns ahead in ${session.ref}`, 1000);
    }
    if (this.stalled) {
      delays.set(
        `the daemon of ${session.ref}, which cannot store the agent's output; is its disk full?`,
        1000,
      );
    }
    for (const [what, notice] of this.#notices) {
      if (!delays.has(what) && this.#notices.delete(what)) notice[Symbol.dispose]();
    }
    for (const [what, ms] of delays) {
      if (!this.#notices.has(what)) this.#notices.set(what, this.context.waitingFor(what, ms));
    }
  }

  [Symbol.dispose](): void {
    for (const notice of this.#notices.values()) notice[Symbol.dispose]();
  }
}
