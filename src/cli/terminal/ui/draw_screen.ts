/** Puts the parts of the full screen in their places. */
import { inertLine } from "../../../system/inert_text.ts";
import { wrap } from "../../output/text_width.ts";
import { AnswerKeys } from "../answer_keys.ts";
import type { Display } from "../display.ts";
import { cut, folded, type Hint, hintRow, indented, spread, still } from "../layout.ts";
import type { ChangesView } from "./changes_view.ts";
import { drawDialog } from "./dialog_box.ts";
import type { Filter } from "./filter.ts";
import type { Fleet } from "../../../client/fleet.ts";
import { type Area, Frame } from "./full_screen.ts";
import { hostRows, listWidthFor } from "./list_rows.ts";
import type { Pane } from "./pane.ts";
import type { SessionList } from "./session_list.ts";
import { counts, firstSteps } from "./words.ts";

/** On a narrower terminal the list gives way while a session has the focus. */
const WIDTH_FOR_BOTH = 100;
const LEAST = { width: 40, height: 10 };

/** All that the screen shows. */
export interface ScreenState {
  display: Display;
  fleet: Fleet;
  list: SessionList;
  filter: Filter;
  /** Which part has the keys, unless the changes or a dialog are in front. */
  focus: "list" | "filter" | "session";
  pane?: Pane;
  changes?: ChangesView;
  hidesList: boolean;
  /** Inert lines, which stay until the next key. */
  messages: string[];
}

/** Where the parts have been drawn, for the mouse. */
export interface Geometry {
  listTop: number;
  paneLeft: number;
}

export function drawScreen(state: ScreenState): { frame: Frame; geometry: Geometry } {
  const { display: { context, style, dialog, isReconnecting }, fleet, changes, pane } = state;
  const { columns: width, rows: height } = context.io.size();
  const [frame, geometry] = [new Frame(width, height), { listTop: 1, paneLeft: 0 }];
  if (width < LEAST.width || height < LEAST.height) {
    pane?.chat.closeQuestion();
    frame.put(0, 0, [...folded("This terminal is too small for acpmux ui.", width)]);
    return { frame, geometry };
  }
  const body = { top: 1, left: 0, width, height: height - 2 };
  const messagesFor = (width: number) =>
    state.messages.flatMap((line) => wrap(line, width).map(style.yellow));
  if (changes || !pane) {
    const messages = messagesFor(width).slice(-(body.height >> 1));
    const area = { ...body, height: body.height - messages.length };
    if (changes) changes.draw(frame, area);
    else if (fleet.sessions.length > 0) geometry.listTop = drawList(frame, state, area);
    else drawFirstSteps(frame, state, area);
    frame.put(area.top + area.height, 0, messages);
  } else {
    const showsList = !state.hidesList && (state.focus !== "session" || width >= WIDTH_FOR_BOTH);
    const listWidth = listWidthFor(width);
    if (showsList) {
      geometry.listTop = drawList(frame, state, { ...body, width: listWidth });
      frame.put(body.top, listWidth + 1, Array(body.height).fill(style.dim("│")));
    }
    const left = geometry.paneLeft = showsList ? listWidth + 3 : 1;
    const host = fleet.hosts.find(({ name }) => name === pane.chat.session.host);
    const options = {
      width: width - left - 1,
      height: body.height,
      hasFocus: state.focus === "session",
      host,
    };
    const layout = pane.layout({ ...options, messages: messagesFor(options.width) });
    frame.put(body.top, left, options.hasFocus ? layout : layout.rows);
  }
  const isLinkDown = fleet.hosts.some(({ name, connected }) =>
    !connected && name === pane?.chat.session.host
  );
  const trouble = isReconnecting
    ? style.red(isLinkDown ? "reconnecting " : "reconnecting to the daemon ")
    : "";
  const heading = changes
    ? style.bold(changes.title)
    : `${style.bold("acpmux")}  ${counts(fleet.sessions, style)}`;
  frame.put(0, 1, [spread(heading, trouble, width - 1)]);
  if (!dialog || !drawDialog(frame, dialog, style)) {
    const isInList = !changes && state.focus === "list";
    frame.put(height - 1, 1, [
      hintRow(changes?.hints() ?? hintsFor(state), width - 2, style, isInList ? 2 : 1),
    ]);
  }
  return { frame, geometry };
}

/** Draws the filter, the hosts that are down and the sessions. Returns the row on which those begin. */
function drawList(
  frame: Frame,
  { display: { style }, fleet, filter, focus, list }: ScreenState,
  area: Area,
): number {
  const { width, height } = area;
  const isFiltering = focus === "filter" || filter.words.length > 0;
  if (isFiltering) {
    const typed = indented(filter.input.layout(width - 3, 1), style.cyan(" / "));
    frame.put(area.top, 0, focus === "filter" ? typed : still(typed.rows));
  }
  const top = area.top + Number(isFiltering);
  const note = filter.isSearching
    ? "Searching the transcripts…"
    : filter.problem || (list.length === 0 ? "Nothing matches" : "");
  const down = downRows(fleet, width, Math.floor(height / 3), style);
  const foot = [...note ? [style.dim(cut(`   ${inertLine(note)}`, width))] : [], ...down];
  const bottom = area.top + height - foot.length;
  frame.put(top, 0, list.layout(width, bottom - top, style));
  frame.put(list.length === 0 ? top : bottom, 0, foot);
  return top;
}

/** The hosts that are down, in a row each if they do not fit otherwise. */
function downRows({ hosts }: Fleet, width: number, height: number, style: Display["style"]): string[] {
  const down = hosts.filter(({ connected }) => !connected).map((host) => hostRows(host, width, style));
  if (down.flat().length <= height) return down.flat();
  const rows = down.map(([first]) => first!);
  return rows.length <= height
    ? rows
    : [...rows.slice(0, height - 1), style.red(`   and ${rows.length - height + 1} more`)];
}

function drawFirstSteps(
  frame: Frame,
  { display: { style }, fleet }: ScreenState,
  { top, width, height }: Area,
): void {
  const steps = firstSteps(style);
  const down = downRows(fleet, width, Math.max(1, height - steps.length - 1), style);
  frame.put(
    top + Math.max(0, Math.floor((height - steps.length - down.length) / 3)),
    Math.max(1, (width - 50) >> 1),
    steps,
  );
  frame.put(top + height - down.length, 0, down);
}

/** The keys that matter now, the most useful first. */
function hintsFor({ focus, pane, filter, fleet }: ScreenState): Hint[] {
  const others = fleet.sessions.some(({ status, ref }) =>
    status === "waiting" && ref !== pane?.chat.session.ref
  );
  const next: Hint[] = others ? [["Tab", "next that needs you"]] : [];
  if (focus === "filter") return [["Enter", "keep"], ["↑↓", "move"], ["Esc", "clear"]];
  if (focus === "list" || !pane) {
    const clear: Hint[] = filter.words.length > 0 ? [["Esc", "clear"]] : [];
    if (!pane) return [...clear, ["n", "new"], ["q", "leave"], ["?", "keys"]];
    const enter: Hint = ["Enter", pane.isAsking ? "answer" : "write"];
    return [
      ...clear,
      ...next,
      enter,
      ["n", "new"],
      ["d", "changes"],
      ["/", "find"],
      [":", "commands"],
      ["↑↓", "move"],
      ["q", "leave"],
      ["?", "keys"],
    ];
  }
  const { question, isBusy, session, draft } = pane.chat;
  if (question instanceof AnswerKeys && question.form) return [["Esc", "back"]];
  if (pane.isAsking && !question && !draft.input.isEmpty) {
    return [["Enter", "queue"], ["Esc", "list"], ["Tab", "answer the request"]];
  }
  if (pane.isAsking) return [...next, ["PgUp", "scroll"], ["Ctrl-C", "cancel the turn"], ["Esc", "list"]];
  if (draft.input.isCompleting) return [["Tab", "complete"], ["↑↓", "move"], ["Esc", "close"]];
  const turn: Hint[] = isBusy
    ? [["Enter", "queue"], ["Ctrl-S", "steer"], ["Ctrl-C", "cancel"]]
    : [["Enter", "send"]];
  const queue: Hint[] = session.queued > 0 || session.held ? [["Ctrl-Q", "edit queue"]] : [];
  return [
    ...draft.input.isEmpty ? next : [],
    ...queue,
    ...turn,
    ["Ctrl-T", "menu"],
    ["Ctrl-O", "open calls"],
    ["Shift-Tab", "mode"],
    [
      "Ctrl-G",
      "editor",
    ],
    ["Esc", "list"],
  ];
}
