import type { Session } from "../../protocol/shapes.ts";
import type { Io } from "../io.ts";
import { table } from "./table.ts";

/** Sessions as `ls` shows them. */
export function sessionTable(sessions: Session[], _io: Io): string {
  const rows = sessions.map((
    { ref, harness, status, policy, queued },
  ) => [ref, harness, status, policy, String(queued)]);
  return table([["SESSION", "AGENT", "STATUS", "POLICY", "QUEUE"], ...rows]);
}
