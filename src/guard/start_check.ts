/** Judges a start. Pure: what the disk has to say comes in as facts. */
import type { Harness } from "../agents/harnesses.ts";
import type { Config } from "../config/schema.ts";
import { type Facts, Failure } from "../protocol/failure.ts";
import { type Start, startFields } from "../protocol/methods.ts";
import type { Reason } from "../protocol/reasons.ts";
import { approves, type Policy } from "../protocol/vocabulary.ts";
import { clip } from "../system/inert_text.ts";
import type { Caller } from "./caller.ts";
import type { FolderFinding } from "./folder_check.ts";

/** What is known of a start on this machine. */
export interface StartFacts {
  config: Config;
  harness: Harness;
  /** Absent when no folder was named. */
  folder?: FolderFinding;
  /** A worktree was asked for, and the folder is known to have no repository to make one of. */
  noRepository?: boolean;
  /** What a peer, and only a peer, is told when its start is refused. */
  forPeer(): { roots: string[]; tryCwd?: string; cwd?: string; rootable?: boolean };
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
export function judgeStart(caller: Caller, start: Start, facts: StartFacts): Policy {
  if (caller.class === "local") return judgeLocal(caller, start, facts);
  const servedAs = caller.class;
  const policy = start.policy ?? "ask";
  const folder = folderFault(servedAs, start, facts.folder);
  const usual = [folder, policyFault(servedAs, policy, facts.config), modeFault(start)].filter((fault) =>
    !!fault
  );
  const localOnly = fieldFaults(servedAs, start);
  const harness = servedAs === "remote" ? harnessFaults(facts) : [];
  const faults = [...localOnly, ...usual, ...harness];
  if (faults.length === 0) return policy;

  const data: Facts = { fields: [...usual, ...localOnly, ...harness].map(({ field }) => field), servedAs };
  if (folder && facts.folder && facts.folder.state !== "existing") data.cause = facts.folder.state;
  if (facts.noRepository) data.noRepository = true;
  if (servedAs === "peer") {
    const { cwd, ...elsewhere } = facts.forPeer();
    Object.assign(data, { cwd }, folder?.reason === "remote.cwd_outside_roots" && elsewhere);
  }
  throw new Failure(faults[0]!.reason, faults.map(({ message }) => message).join(", and "), data);
}

function judgeLocal(caller: Caller, start: Start, { folder, config, noRepository }: StartFacts): Policy {
  const unusable = folder !== undefined && folder.state !== "existing";
  const modeRefused = start.mode !== undefined && !caller.human;
  if (!unusable && !modeRefused) return start.policy ?? config.permissionPolicy;
  const problem = folder?.state === "missing" ? "does not exist" : "is not a folder that can be entered";
  const messages = [
    ...unusable ? [`cwd ${start.cwd} ${problem}`] : [],
    ...modeRefused ? ["only a person at a terminal may name a mode at the start"] : [],
  ];
  throw new Failure(unusable ? "cwd.unusable" : "mode.person_required", messages.join(", and "), {
    fields: [...unusable ? ["cwd"] : [], ...modeRefused ? ["mode"] : []],
    ...unusable && { cause: folder.state, cwd: folder.path },
    ...noRepository && { noRepository },
  });
}

function folderFault(servedAs: "peer" | "remote", start: Start, folder?: FolderFinding): Fault | undefined {
  const outside = (message: string): Fault => ({ field: "cwd", reason: "remote.cwd_outside_roots", message });
  const missing = (message: string): Fault => ({ field: "cwd", reason: "remote.cwd_missing", message });
  if (!folder) {
    return servedAs === "peer" ? undefined : outside("a remote caller must name a cwd inside a root");
  }
  // Only the path that was sent is ever quoted: where it leads is not a remote caller's to know.
  const cwd = `cwd ${clip(start.cwd ?? "", 300)}`;
  if (!folder.inside && (servedAs === "peer" || folder.state === "existing")) {
    return outside(`${cwd}${start.worktree ? ", or its repository," : ""} is outside the host's roots`);
  }
  if (folder.state === "unusable") {
    return missing(
      `${cwd} ${
        /^[/~]/.test(start.cwd ?? "")
          ? "is not a folder that can be used or made"
          : "is not absolute (begin it with / or a quoted ~/)"
      }`,
    );
  }
  return folder.state === "missing" && servedAs === "remote" ? missing(`${cwd} does not exist`) : undefined;
}

function policyFault(servedAs: "peer" | "remote", policy: Policy, config: Config): Fault | undefined {
  if (!approves(policy) || servedAs === "peer" && config.peerPolicies.includes(policy)) return undefined;
  const why = servedAs === "peer"
    ? "is not among the host's peerPolicies"
    : "is not accepted from a remote caller";
  return { field: "policy", reason: "remote.policy_refused", message: `policy ${policy} ${why}` };
}

function modeFault(start: Start): Fault | undefined {
  if (start.mode === undefined) return undefined;
  return {
    field: "mode",
    reason: "remote.mode_refused",
    message: "a mode cannot be named from another machine",
  };
}

function fieldFaults(servedAs: "peer" | "remote", start: Start): Fault[] {
  const localOnly: Record<string, unknown> = {
    env: start.env,
    shellEnv: start.shellEnv,
    mcpServers: start.mcpServers?.length,
    additionalDirectories: start.additionalDirectories?.length,
    // What a remote caller starts is shared anyway.
    share: servedAs === "peer" && start.share,
    worktree: servedAs === "remote" && start.worktree,
  };
  const unknown = Object.keys(start).filter((key) => !Object.hasOwn(startFields, key));
  return [...Object.keys(localOnly).filter((key) => localOnly[key]), ...unknown].slice(0, MAX_NAMED_FIELDS)
    .map((key) => clip(key, 80))
    .map((field) => ({
      field,
      reason: "remote.field_refused",
      message: `${field} is not accepted from a ${servedAs} caller`,
    }));
}

function harnessFaults({ harness, config }: StartFacts): Fault[] {
  const why = harness.readsAnywhere
    ? "reads any file without asking"
    : !harness.askingModes && "is not known to ask";
  if (!why || config.remoteHarnesses.includes(harness.name)) return [];
  const message = `harness ${harness.name} ${why} and is not among the host's remoteHarnesses`;
  return [{ field: "harness", reason: "remote.harness_refused", message }];
}
