import type { Session } from "../../protocol/shapes.ts";
import type { Context } from "../context.ts";

/** Shows a session and chats with it until the person leaves. */
export function attachTo(context: Context, session: Session): Promise<void> {
  return Promise.resolve(context.print(session, () => session.ref));
}
