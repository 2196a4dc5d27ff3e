import type { Api } from "../protocol/methods.ts";
import type { Session } from "../protocol/shapes.ts";
import { Reply } from "../transcript/reply.ts";
import { Transcript } from "../transcript/transcript.ts";

/** The reply of a finished turn. Reading stops once it has more than `limit` characters. */
export async function readReply(
  call: Api,
  session: string,
  { promptId, since }: NonNullable<Session["lastTurn"]>,
  limit: number,
): Promise<string> {
  const [transcript, reply] = [new Transcript(), new Reply()];
  let text = "";
  for (let cursor = since; text.length <= limit;) {
    const { events, next } = await call("events", { session, since: cursor, promptId });
    for (const event of events) for (const change of transcript.add(event)) text += reply.add(change);
    if (next <= cursor || events.some(({ type }) => type === "turn_end")) break;
    cursor = next;
  }
  return text;
}
