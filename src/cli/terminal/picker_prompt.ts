/** A question's picker on stderr, for the commands that have no screen of their own. */
import { followEvents, stableRef } from "../../client/follow.ts";
import { Failure } from "../../protocol/failure.ts";
import type { FieldValues, Session } from "../../protocol/shapes.ts";
import { inert } from "../../system/inert_text.ts";
import type { Question } from "../../transcript/items.ts";
import type { Context } from "../framework/context.ts";
import { questionLines } from "../output/question.ts";
import { styleOf } from "../output/style.ts";
import { BLANK, Screen } from "./screen.ts";
import { Keyboard } from "./keyboard.ts";
import { Picker } from "./picker.ts";

/** Shows the question and its picker until disposed. */
export function showPicker(
  context: Context,
  keyboard: Keyboard,
  question: Question,
  listener: { answered(values: FieldValues | null): void; interrupted(): void },
): Disposable {
  const { io } = context;
  const [style, screen, held] = [
    styleOf(io, "stderr"),
    new Screen({ ...io, out: io.err }),
    new DisposableStack(),
  ];
  const draw = () => held.disposed || screen.draw(picker.armed ? picker.layout(screen.width, style) : BLANK);
  const picker: Picker = held.use(
    new Picker(question, -Infinity, { armed: draw, answered: listener.answered }),
  );
  held.use(keyboard.hold({
    end: listener.interrupted,
    redraw: draw,
    keys(keys) {
      if (picker.press(keys).some(({ name }) => name === "ctrl+c" || name === "ctrl+d")) {
        listener.interrupted();
      }
      draw();
    },
  }));
  held.defer(() => screen.draw(BLANK));
  held.defer(context.redirectMessages((text) => {
    screen.lines(inert(text).trimEnd().split("\n"));
    draw();
  }));
  screen.lines(questionLines(question, style));
  draw();
  return held;
}

/** Has the person answer one question. Null when they decline. */
export async function pickOnce(
  context: Context,
  session: Session,
  question: Question,
): Promise<FieldValues | null> {
  const { promise, resolve, reject } = Promise.withResolvers<FieldValues | null>();
  const interrupted = () => reject(new Failure("cli.interrupted", "interrupted; the question still waits"));
  using _shown = showPicker(context, new Keyboard(context.io), question, { answered: resolve, interrupted });
  const stop = new AbortController();
  untilSettled(context, session, question.id, stop.signal).catch(reject);
  return await promise.finally(() => stop.abort());
}

/** Fails once the question no longer waits. */
async function untilSettled(
  { daemon }: Context,
  session: Session,
  id: string,
  signal: AbortSignal,
): Promise<void> {
  const from = { session: stableRef(session), since: session.lastSeq, wait: true };
  for await (const { session: { ref, pending } } of followEvents(daemon.call, from, { signal })) {
    if (pending.some((waiting) => waiting.id === id)) continue;
    throw new Failure(
      "permission.not_pending",
      `the question in ${ref} has been answered or cancelled elsewhere`,
    );
  }
}
