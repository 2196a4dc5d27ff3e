/** What the screen says about itself: its keys, its counts, and how to begin. */
import type { Session } from "../../../protocol/shapes.ts";
import type { Style } from "../../output/style.ts";
import { CHAT_KEYS, keyTable } from "../chat/chat_keys.ts";
import type { Hint } from "../layout.ts";
import { isUnread, needsPerson } from "../../../client/list_order.ts";

const KEYS: Record<string, Hint[]> = {
  "The list": [
    ["↑ ↓ j k", "Choose a session; g and G, first and last"],
    ["Enter", "Write to it, or answer it; Esc comes back"],
    ["Tab", "The next that needs you, else unread"],
    ["/", "Filter, and search the transcripts"],
    ["n", "A new session"],
    ["d", "Its changes"],
    [":", "Every other command for it"],
    ["PgUp PgDn", "Scroll the conversation; End follows it"],
    ["z", "Hide or show the list"],
    ["q", "Leave; the agents live on"],
    ["Mouse", "Click chooses or opens, the wheel scrolls"],
  ],
  ...CHAT_KEYS,
  "Changes": [
    ["↑ ↓ ← →", "Line, file"],
    ["c s", "Comment on the line; send all comments"],
    ["t [ ]", "By turn or whole; earlier, later turn"],
    ["a r", "Apply to this checkout; compare again"],
  ],
};

/** Every key. */
export function allKeys(style: Style): string[] {
  return keyTable(KEYS, style);
}

/** How many sessions need a person, are unread, and run. */
export function counts(sessions: Session[], { yellow, cyan, green, dim }: Style): string {
  const count = (has: (session: Session) => boolean) => sessions.filter(has).length;
  const [waiting, unread, running] = [
    count(needsPerson),
    count(isUnread),
    count(({ status }) => status === "running"),
  ];
  return [
    waiting > 0 && yellow(`${waiting} need${waiting === 1 ? "s" : ""} you`),
    unread > 0 && cyan(`${unread} unread`),
    running > 0 && green(`${running} running`),
    dim(`${sessions.length} session${sessions.length === 1 ? "" : "s"}`),
  ].filter(Boolean).join(dim(" · "));
}

/** What stands in place of the list before there is a session. */
export function firstSteps({ bold, cyan, dim }: Style): string[] {
  return [
    bold("No sessions yet."),
    "",
    `Press ${cyan("n")} to start one. The agent ${cyan("demo")} needs no key.`,
    "",
    dim("Or from a shell:"),
    `acpmux new -m claude     ${dim("an agent in this folder")}`,
    `acpmux host setup HOST   ${dim("add a machine, by ssh")}`,
  ];
}
