import { may } from "../../guard/authority.ts";
import type { Request } from "../services.ts";

/** Whether a session's being in a folder opens that to this caller. One whose files are not trusted does not. */
export function hasSessionIn(path: string, { principal, sessions }: Request): boolean {
  return may(principal, "sessionFolder") &&
    sessions.list().some(({ cwd, sessionId }) =>
      cwd === path && !sessions.resolve(sessionId, false).spec.untrustedFiles
    );
}
