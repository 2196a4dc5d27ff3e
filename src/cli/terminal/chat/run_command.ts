/** Running acpmux's own commands from a screen, so that they check, say and suggest just what they do in a shell. */
import { Failure } from "../../../protocol/failure.ts";
import { inert, inertLine } from "../../../system/inert_text.ts";
import { selfCommand } from "../../../system/self.ts";
import { shellJoin } from "../../../system/shell_words.ts";
import { Context } from "../../framework/context.ts";
import type { DaemonClient } from "../../framework/daemon_client.ts";
import { wrapFailure } from "../../output/wrap_failure.ts";
import { agree, show, waitFor } from "../dialogs.ts";
import type { Display } from "../display.ts";
import { runInTerminal } from "../run_in_terminal.ts";

/** More lines than this are shown in a dialog, and fewer as a message. */
const MESSAGE_LINES = 3;
/** The width that a failure is wrapped to. Its dialog is wider at the smallest size of a screen. */
const FAILURE_WIDTH = 54;

/** The context of a command that a screen runs. It has the screen's connection, asks nothing, and keeps what it prints. */
class ScreenContext extends Context {
  /** What it would have printed with `--json`. */
  result: unknown;

  constructor(private readonly screen: Context, write: (text: string | Uint8Array) => void) {
    const stdin = { read: () => Promise.resolve(null) };
    const onSignal = () => new DisposableStack();
    super({ ...screen.io, out: write, err: write, isTerminal: () => false, stdin, onSignal }, false);
  }

  override get daemon(): DaemonClient {
    return this.screen.daemon;
  }

  override print(value: unknown, text: () => string): void {
    this.result = value;
    super.print(value, text);
  }
}

/** How a command has ended: with its result, by way of the suggestion of its failure, or not well. */
export type Ending = { result: unknown } | "fixed" | undefined;

/** Runs a command and shows what it says. If it fails with a suggestion, one key runs that. */
export async function runCommand(display: Display, title: string, argv: string[]): Promise<Ending> {
  let printed = "";
  const context = new ScreenContext(display.context, (text) => {
    printed += typeof text === "string" ? text : new TextDecoder().decode(text);
    display.redraw();
  });
  const lines = () => printed === "" ? [] : inert(printed).trimEnd().split("\n");
  const work = display.context.execute(context, argv);
  const waited = await waitFor(display, title, work, lines);
  try {
    await work;
  } catch (error) {
    return waited ? await offerFix(display, title, Failure.from(error)) : void display.report(error);
  }
  if (waited && lines().length > MESSAGE_LINES) await show(display, title, lines());
  else if (printed !== "") {
    display.say([...lines().length > 1 ? [`${title}: done`] : [], ...lines()].join("\n"));
  }
  return waited ? { result: context.result } : undefined;
}

/** Shows a failure whole, and runs its suggestion on the terminal if the person says so. */
async function offerFix(display: Display, title: string, failure: Failure): Promise<Ending> {
  const { try: command, runOn, fix } = failure.facts;
  const width = Math.max(FAILURE_WIDTH, Math.min(96, display.context.io.size().columns - 6));
  const lines = wrapFailure(failure, width).split("\n")
    .map((line) => line === inertLine(command ?? "\0") ? display.style.bold(line) : line);
  const runsHere = command !== undefined && runOn === undefined && !(fix as { blocked?: string })?.blocked;
  if (!runsHere) return void await show(display, title, lines);
  if (!await agree(display, title, lines, "run that command", { key: "f", atOnce: true })) return;
  // The suggestion says `acpmux`, which need not be on the PATH.
  const script = `acpmux() { ${shellJoin(selfCommand())} "$@"; }\n${command}`;
  return await runOnTerminal(display, ["/bin/sh", "-c", script], `$ ${inertLine(command!)}`)
    ? "fixed"
    : undefined;
}

/**
 * Gives the terminal to a program, and says whether that succeeded. It must follow a key at once, as `lend` says.
 * What it printed stays until Enter if it failed, or if it has a `heading`.
 */
export function runOnTerminal(display: Display, argv: string[], heading?: string): Promise<boolean> {
  const { context } = display;
  const { io } = context;
  return display.keyboard.lend(async () => {
    if (heading) io.out(`${heading}\n`);
    const status = await runInTerminal(context, { argv, cwd: io.cwd(), env: io.environment() });
    if ((heading || status !== 0) && !display.signal.aborted) {
      io.out(
        display.style.dim(`\n${status === 0 ? "Done" : `It ended with status ${status}`}. Enter goes back. `),
      );
      await io.stdin.read(new Uint8Array(4096));
    }
    return status === 0;
  });
}
