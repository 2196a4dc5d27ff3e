/** Starting the full screen. The list is drawn first, because loading pi-tui's editor and Markdown takes several times as long. */
import { type Fleet, readFleet } from "../../../client/fleet.ts";
import type { Context } from "../../framework/context.ts";
import { styleOf } from "../../output/style.ts";
import { Display } from "../display.ts";
import type { Key } from "../keys.ts";
import { cut } from "../layout.ts";
import type { App } from "./app.ts";
import { Frame, FULL_SCREEN, FullScreen } from "./full_screen.ts";
import { listWidthFor } from "./list_rows.ts";
import { SessionList } from "./session_list.ts";
import { counts } from "./words.ts";

/** Shows every session until the person leaves. `ref` is the one to begin with. */
export async function runUi(context: Context, ref?: string): Promise<void> {
  const { call } = context.daemon;
  const fleet = await readFleet(call);
  // The list also has the sessions of a host that is down.
  const first = fleet.sessions.find((session) => session.ref === ref) ??
    (ref === undefined ? undefined : (await call("info", { session: ref })).session);
  const early: Key[] = [];
  const display = new Display(context, {
    modes: FULL_SCREEN,
    draw: () => drawListAlone(context, fleet),
    press: (key) => early.push(key),
    say() {},
    covered() {},
  });
  let app: App | undefined;
  try {
    await display.run(async () => {
      display.drawNow();
      const { App } = await import("./app.ts");
      const following = (display.surface = app = new App(display, fleet)).follow(first);
      await Promise.all([display.press(early), following]);
    });
  } finally {
    await app?.leave();
  }
}

function drawListAlone({ io }: Context, { sessions }: Fleet): void {
  const [{ columns, rows }, style] = [io.size(), styleOf(io, "stdout")];
  const [frame, list] = [
    new Frame(columns, rows),
    new SessionList({ passes: () => true, hitIn: () => undefined }, () => {}),
  ];
  list.update(sessions);
  frame.put(0, 1, [cut(`${style.bold("acpmux")}  ${counts(sessions, style)}`, columns - 1)]);
  frame.put(1, 0, list.layout(listWidthFor(columns), rows - 2, style));
  new FullScreen(io).draw(frame, "acpmux");
}
