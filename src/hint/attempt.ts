/** What a remedy is made from, and what it consists of. */
import type { HostRoute } from "../hosts/route.ts";
import type { Failure } from "../protocol/failure.ts";
import type { Method, Start } from "../protocol/methods.ts";
import { word } from "../protocol/shapes.ts";
import type { Human } from "../protocol/vocabulary.ts";
import { here, onHost, type Script } from "./commands.ts";
import type { RefusedStart } from "./refused_start.ts";

/** The request that failed. */
export interface Attempt {
  method: Method;
  params: Record<string, unknown>;
  /** What the host was sent, if this daemon filled anything in. */
  sent?: Record<string, unknown>;
  saveSecrets?: RefusedStart["saveSecrets"];
  repositoryHere?: RefusedStart["repositoryHere"];
  /** This machine's configured harnesses. */
  harnesses?: Record<string, { login?: string[] }>;
  /** The host that it went to; absent for this daemon. */
  route?: HostRoute;
  /** It came from another machine, whose own daemon writes the advice. */
  relayed?: boolean;
  /** Who made it, if this daemon has confirmed a person or an editor. */
  human?: Human;
}

/** What is suggested. */
export interface Remedy {
  script?: Script;
  then?: Script;
  message?: string;
  /** The message names the host itself, so it needs no `on HOST:` before it. */
  namesHost?: boolean;
  /** What a person types to approve, where `script` denies. */
  approve?: Script;
}

/** The request, with its failure. */
export interface FailedAttempt extends Attempt {
  failure: Failure;
  /** The session as the caller would type it, and its name on its host. */
  ref: string;
  name: string;
  start?: Start;
}

/** The remedy of one acpmux command on this machine. */
export const run = (...args: string[]): Remedy => ({ script: here(["acpmux", ...args]) });

/** A command for the machine where the failure happened. */
export function whereItFailed({ route }: Attempt, command: string[], terminal = false): Script {
  return onHost(route, [command], { terminal });
}

/** The values that a failure says are on offer. They may come from a host, so they are checked. */
export function choicesIn({ facts }: Failure): string[] {
  return word.array().catch([]).parse(facts.choices);
}
