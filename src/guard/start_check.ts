/** Judges a start against the access table. It is pure: what the disk has to say comes in as facts. */
import type { Harness } from "../agents/harnesses.ts";
import type { Config } from "../config/schema.ts";
import { type Facts, Failure } from "../protocol/failure.ts";
import type { Start } from "../protocol/methods.ts";
import type { Reason } from "../protocol/reasons.ts";
import { startOptionNamed } from "../protocol/start_options.ts";
import { approves, isGiven, type Policy } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import { isElsewhere, may, type Principal } from "./authority.ts";
import type { FolderFinding } from "./folder_check.ts";

/** What is known of a start on this machine. */
export interface StartFacts {
  config: Config;
  harness: Harness;
  /** Absent when no folder was named. */
  folder?: FolderFinding;
  /** A worktree was asked for, and the folder is known to have no repository to make one of. */
  noRepository?: boolean;
  /** The blanket ones among its allow rules and its preset's, unless the caller may give those. */
  blanket?: string[];
  /** Where a start would be accepted. It is told only to a caller that may list the roots. */
  alternatives?(): { roots: string[]; tryCwd?: string; cwd?: string; rootable?: boolean };
}

interface Fault {
  field: string;
  reason: Reason;
  message: string;
}

const MAX_NAMED_FIELDS = 10;

/**
 * Returns the policy that the session gets.
 * @throws {Failure} One refusal that names every field to change.
 */
export function judgeStart(principal: Principal, start: Start, facts: StartFacts): Policy {
  const { policy, values, options, harness } = findFaults(principal, start, facts);
  const faults = [...options, ...values, ...harness];
  if (!faults[0]) return policy;
  throw new Failure(faults[0].reason, faults.map(({ message }) => message).join(", and "), {
    fields: [...values, ...options, ...harness].map(({ field }) => field),
    // A suggested command spells the policy, which only this machine knows when it comes from a preset, a fork or a move.
    ...(start.preset ?? start.fork ?? start.arrival) !== undefined && may(principal, "inspect") && { policy },
    ...refusalFacts(principal, values.find(({ field }) => field === "cwd"), facts),
  });
}

/** The fields for which `judgeStart` would refuse a start. */
export function refusedFields(principal: Principal, start: Start, facts: StartFacts): string[] {
  const { values, options, harness } = findFaults(principal, start, facts);
  return [...values, ...options, ...harness].map(({ field }) => field);
}

/** Refuses the options that a caller may not give to any machine, before its start goes to a host. */
export function checkOptions(principal: Principal, start: Start, config: Config): void {
  const faults = [...optionFaults(principal, start), allowFault(principal, start, { config }) ?? []].flat();
  if (!faults[0]) return;
  throw new Failure(faults[0].reason, faults.map(({ message }) => message).join(", and "), {
    fields: faults.map(({ field }) => field),
  });
}

function findFaults(principal: Principal, start: Start, facts: StartFacts) {
  const { config, folder } = facts;
  const policy = start.policy ?? (may(principal, "defaultPolicy") ? config.permissionPolicy : "ask");
  return {
    policy,
    values: [
      folderFault(principal, start, folder),
      policyFault(principal, policy, config),
      allowFault(principal, start, facts),
      modeFault(principal, start),
    ].filter((fault) => fault !== undefined),
    options: optionFaults(principal, start),
    harness: harnessFaults(principal, facts),
  };
}

function refusalFacts(principal: Principal, cwdFault: Fault | undefined, facts: StartFacts): Facts {
  const { folder, noRepository } = facts;
  const data: Facts = isElsewhere(principal) ? { servedAs: principal.servedAs } : {};
  if (cwdFault && folder && folder.state !== "existing") data.cause = folder.state;
  if (noRepository) data.noRepository = true;
  if (may(principal, "anyFolder")) {
    if (cwdFault) data.cwd = folder?.path;
  } else if (may(principal, "inspect") && facts.alternatives) {
    const { cwd, ...elsewhere } = facts.alternatives();
    Object.assign(data, { cwd }, cwdFault?.reason === "remote.cwd_outside_roots" && elsewhere);
  }
  return data;
}

function folderFault(principal: Principal, start: Start, folder?: FolderFinding): Fault | undefined {
  const outside = (message: string): Fault => ({ field: "cwd", reason: "remote.cwd_outside_roots", message });
  const missing = (message: string): Fault => ({ field: "cwd", reason: "remote.cwd_missing", message });
  if (!folder) {
    if (may(principal, "scratchFolder")) return undefined;
    return outside(`a ${principal.servedAs} caller must name a cwd inside a root`);
  }
  if (may(principal, "anyFolder")) {
    if (folder.state === "existing") return undefined;
    const problem = folder.state === "missing" ? "does not exist" : "is not a folder that can be entered";
    return { field: "cwd", reason: "cwd.unusable", message: `cwd ${start.cwd} ${problem}` };
  }
  // Only the path that was sent is quoted, because a remote caller must not learn where it leads.
  const cwd = `cwd ${clip(start.cwd ?? "", 300)}`;
  const mayMake = may(principal, "makeFolder");
  if (!folder.inside && (mayMake || folder.state === "existing")) {
    return outside(`${cwd}${start.worktree ? ", or its repository," : ""} is outside the host's roots`);
  }
  if (folder.state === "unusable") {
    const problem = /^[/~]/.test(start.cwd ?? "")
      ? "is not a folder that can be used or made"
      : "is not absolute (begin it with / or a quoted ~/)";
    return missing(`${cwd} ${problem}`);
  }
  return folder.state === "missing" && !mayMake ? missing(`${cwd} does not exist`) : undefined;
}

function policyFault(principal: Principal, policy: Policy, { peerPolicies }: Config): Fault | undefined {
  if (!approves(policy) || may(principal, "approvingPolicy", { policy, peerPolicies })) return undefined;
  const why = may(principal, "approvingPolicy", { policy, peerPolicies: [policy] })
    ? "is not among the host's peerPolicies"
    : `is not accepted from a ${principal.servedAs} caller`;
  return { field: "policy", reason: "remote.policy_refused", message: `policy ${policy} ${why}` };
}

function allowFault(
  principal: Principal,
  { allow, relay }: Start,
  facts: Pick<StartFacts, "blanket" | "config">,
): Fault | undefined {
  const { blanket = [], config: { peerPolicies } } = facts;
  const fault = (message: string): Fault => ({ field: "allow", reason: "remote.policy_refused", message });
  if (isGiven(allow) && !may(principal, "startAllowing", { relay, peerPolicies })) {
    const who = may(principal, "relay") ? "a script on another machine" : `a ${principal.name} caller`;
    return fault(`allow rules are not accepted from ${who}`);
  }
  return blanket.length > 0 ? fault(blanketRefusal(blanket)) : undefined;
}

/** Why another machine may not give these rules. */
export function blanketRefusal([first = "", ...others]: string[]): string {
  const more = others.length > 0 ? ` (and ${others.length} more)` : "";
  return `the blanket allow rule ${clip(first, 200)}${more} needs approve-all among the host's peerPolicies`;
}

function modeFault(principal: Principal, { mode }: Start): Fault | undefined {
  if (mode === undefined || mayGive(principal, "mode")) return undefined;
  const [reason, message] = isElsewhere(principal)
    ? ["remote.mode_refused", "a mode cannot be named from another machine"] as const
    : ["mode.person_required", "only a person at a terminal may name a mode at the start"] as const;
  return { field: "mode", reason, message };
}

/** Whether a principal may give a start option. One that declares no access, or is unknown, is for local callers. */
export function mayGive(principal: Principal, option: string): boolean {
  return may(principal, startOptionNamed(option)?.access ?? "localOptions");
}

function optionFaults(principal: Principal, start: Start): Fault[] {
  return Object.entries(start)
    // A refused mode has a reason of its own. An unknown field counts whatever its value is.
    .filter(([name, value]) => name !== "mode" && (isGiven(value) || !startOptionNamed(name)))
    .filter(([name]) => !mayGive(principal, name))
    .slice(0, MAX_NAMED_FIELDS)
    .map(([name]) => clip(name, 80))
    .map((field) => ({
      field,
      reason: "remote.field_refused",
      message: `${field} is not accepted from a ${principal.name} caller`,
    }));
}

function harnessFaults(principal: Principal, { harness, config: { remoteHarnesses } }: StartFacts): Fault[] {
  const why = harness.readsAnywhere
    ? "reads any file without asking"
    : !harness.askingModes && "is not known to ask";
  if (!why || may(principal, "unguardedHarness", { harness: harness.name, remoteHarnesses })) return [];
  const message = `harness ${harness.name} ${why} and is not among the host's remoteHarnesses`;
  return [{ field: "harness", reason: "remote.harness_refused", message }];
}
