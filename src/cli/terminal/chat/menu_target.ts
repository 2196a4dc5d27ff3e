import type { Session } from "../../../protocol/shapes.ts";
import type { Display } from "../display.ts";
import type { Draft } from "./draft.ts";

/** The session that a menu acts on, with its screen. */
export interface MenuTarget {
  display: Display;
  session: Session;
  draft: Draft;
  /** Shows the waiting prompts afresh. */
  refreshQueue(): void;
}
