/** How a comparison looks while it runs, and at its end. */
import { listSessions } from "../../../client/list_sessions.ts";
import type { ChangedFile } from "../../../protocol/code_shapes.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { table } from "../../output/table.ts";
import { fit } from "../../output/text_width.ts";
import { type MemberResult, sayFailure } from "../bulk/results.ts";

const REDRAW_MS = 500;

/** One agent in a comparison. */
export interface Entrant {
  /** Its session's name. */
  name: string;
  step: string;
  result: MemberResult & {
    agent: string;
    stopReason: string | null;
    files: ChangedFile[];
    check: number | null;
    /** Why a check has no exit status. */
    checkProblem?: string;
    seconds: number | null;
    cost: NonNullable<Session["usage"]>["cost"];
  };
}

/** A live line for each entrant at a terminal. Anywhere else, each step is said once. */
export class ProgressBoard implements Disposable {
  readonly #held = new DisposableStack();
  readonly #live: boolean;
  #sessions: Session[] = [];
  #drawn = 0;

  constructor(private readonly context: Context, tag: string, private readonly entrants: Entrant[]) {
    const { io } = context;
    this.#live = !context.json && io.isTerminal("stderr") && entrants.length < io.size().rows;
    if (!this.#live) return;
    const timer = setInterval(async () => {
      const listed = await listSessions(context.daemon.call, { tags: [tag] }).catch(() => undefined);
      this.#sessions = listed?.sessions ?? this.#sessions;
      if (!this.#held.disposed) this.#draw();
    }, REDRAW_MS);
    this.#held.defer(() => clearInterval(timer));
    this.#held.defer(context.redirectMessages((text) => this.#draw(text)));
    this.#held.defer(() => io.err(this.#erase()));
    this.#draw();
  }

  set(entrant: Entrant, step: string): void {
    entrant.step = step;
    if (this.#live) this.#draw();
    else this.context.say(inertLine(`acpmux: ${entrant.result.ref ?? entrant.result.agent}: ${step}`));
  }

  [Symbol.dispose](): void {
    this.#held.dispose();
  }

  #erase(): string {
    return this.#drawn > 0 ? `\x1b[${this.#drawn}F\x1b[J` : "";
  }

  #draw(above = ""): void {
    const { io } = this.context;
    const rows = this.entrants.map(({ step, result: { agent, ref } }) => {
      const session = this.#sessions.find((session) => session.ref === ref);
      const [request] = session?.pending ?? [];
      return [
        agent,
        request ? "waiting" : step,
        request ? `asks: ${request.title}` : session?.lastLine ?? "",
      ];
    });
    const lines = table(rows).split("\n").map((line) => `${fit(line, io.size().columns - 1)}\n`);
    io.err(this.#erase() + above + lines.join(""));
    this.#drawn = lines.length;
  }
}

function describeCheck({ check, checkProblem }: Entrant["result"]): string {
  return check === 0 ? "passed" : check !== null ? `failed (${check})` : checkProblem ? "not run" : "-";
}

/** Prints the table of results, and the commands to go on with. */
export function printComparison(context: Context, tag: string, entrants: Entrant[]): void {
  const results = entrants.map(({ result }, at) => {
    const nth = entrants.filter((other, before) =>
      before <= at && other.result.agent === result.agent
    ).length;
    return { ...result, agent: nth > 1 ? `${result.agent} (${nth})` : result.agent };
  });
  const rows = results.map((result) => {
    const { agent, stopReason, error, seconds, cost, files } = result;
    const sum = (lines: "added" | "removed") => files.reduce((sum, file) => sum + file[lines], 0);
    return [
      agent,
      error?.reason ?? stopReason ?? "-",
      seconds === null ? "-" : `${seconds} s`,
      cost ? `${cost.amount.toFixed(2)} ${cost.currency}` : "-",
      files.length > 0 ? `+${sum("added")} -${sum("removed")}` : "-",
      describeCheck(result),
    ];
  });
  const commands = results.flatMap(({ agent, ref, files }) =>
    ref === null
      ? []
      : [[agent, ...(files.length > 0 ? ["diff", "apply"] : ["log"]).map((verb) => acpmux(verb, ref))]]
  );
  const parts = [table([["AGENT", "OUTCOME", "TIME", "COST", "LINES", "CHECK"], ...rows]), table(commands)];
  context.io.out(`${parts.filter(Boolean).join("\n\n")}\n`);
  for (const result of results) {
    sayFailure(context, result.agent, result);
    if (result.checkProblem) context.say(inertLine(`acpmux: ${result.agent}: ${result.checkProblem}`));
  }
  if (commands.length > 0) {
    context.say(
      `To end them all, which only closes those whose changes you have not applied: ${
        acpmux("kill", "--tag", tag, "--purge")
      }`,
    );
  }
}
