/** Makes the principal for a caller on the unix socket, from what its process shows. */
import { Failure } from "../protocol/failure.ts";
import type { Human } from "../protocol/vocabulary.ts";
import { isInsideAgent, processInfo } from "../system/processes.ts";
import { type Principal, principalFor } from "./authority.ts";

/** A local caller, which is the person or editor that it claims to be only if its process bears that out. */
export function authenticateLocal(pid: number | null, claim: Human | undefined): Principal {
  const process = claim && pid !== null ? processInfo(pid) : null;
  const confirmed = process && (claim === "editor" || process.hasTerminal) && !isInsideAgent(process);
  return principalFor(claim && confirmed ? claim : "local", pid);
}

/** `acpmux link`. A peer may relay a person, so an agent must not be able to pose as one. */
export function authenticateLink(pid: number | null): Principal {
  const process = pid === null ? null : processInfo(pid);
  if (process && !isInsideAgent(process)) return principalFor("peer");
  throw new Failure("link.inside_agent", "acpmux link cannot be run from inside an agent");
}
