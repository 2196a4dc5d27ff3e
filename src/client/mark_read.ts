import type { Api } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { stableRef } from "./follow.ts";

/** Tells the daemon that a person has seen the session as it is here. If that fails, it only stays unread. */
export async function markRead(api: Api, session: Session): Promise<void> {
  if (session.unread) {
    await api("mark_read", { session: stableRef(session), seq: session.lastSeq }).catch(() => {});
  }
}
