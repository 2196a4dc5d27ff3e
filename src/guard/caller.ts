import { Failure } from "../protocol/failure.ts";
import type { CallerClass } from "../protocol/vocabulary.ts";
import { isInsideAgent, processInfo } from "../system/processes.ts";

/** Who is at the other end of a connection. Settled once, from the transport and its proof. */
export interface Caller {
  class: CallerClass;
  /** A local caller confirmed to be a person at a terminal, or an editor on `acpmux stdio`. */
  human?: Human;
  /** The process of a local caller, where the system tells. */
  pid?: number | null;
}

/** Who can approve: a person always, an editor in the sessions that an editor started. */
export type Human = "person" | "editor";

/** Classifies a caller on the unix socket from what it says of itself and what its process shows. */
export function localCaller(pid: number | null, claim: Human | undefined): Caller {
  const process = claim && pid !== null ? processInfo(pid) : null;
  const confirmed = process && (claim === "editor" || process.hasTerminal) && !isInsideAgent(process);
  return { class: "local", human: confirmed ? claim : undefined, pid };
}

/** Classifies `acpmux link`. A peer may relay a person, so an agent must not be able to pose as one. */
export function linkCaller(pid: number | null): Caller {
  const process = pid === null ? null : processInfo(pid);
  if (process && !isInsideAgent(process)) return { class: "peer" };
  throw new Failure("link.inside_agent", "acpmux link cannot be run from inside an agent");
}

/** The human behind a request. A peer's word that it relays one is the only claim that is trusted. */
export function humanBehind(caller: Caller, relay?: Human): Human | undefined {
  return caller.class === "peer" ? relay : caller.human;
}

/** Whether a human is the person for a session. */
export function isPersonFor(human: Human | undefined, session: { byEditor: boolean }): boolean {
  return human === "person" || human === "editor" && session.byEditor;
}
