import type { SshAddress } from "../config/addresses.ts";
import { Failure } from "../protocol/failure.ts";
import type { Reason } from "../protocol/reasons.ts";
import { isObject } from "../protocol/vocabulary.ts";
import { clip, inertLine, inertQuote } from "../system/inert_text.ts";
import { acpmux, shellJoin } from "../system/shell_words.ts";
import { MISSING_MARK, portOptions } from "./ssh_command.ts";

/** The status with which ssh reports a failure of its own. */
const SSH_ERROR = 255;

/** An ssh command that has failed. */
export interface FailedSsh {
  /** The host's name here. */
  name: string;
  address: SshAddress;
  /** Null when it was stopped for taking too long. */
  status: number | null;
  stderr: string;
}

/** Tells ssh's failures apart, each with the command that mends it or shows more. */
export function sshFailure({ name, address, status, stderr }: FailedSsh): Failure {
  const { destination } = address;
  const port = portOptions(address);
  const ssh = (...options: string[]) => shellJoin(["ssh", ...options, ...port, "--", destination, "true"]);
  const lines = stderr.split(/\r?\n/).filter((line) => line.trim() !== "");
  const said = clip(inertLine(lines.slice(-2).join(" ")), 400);
  const failure = (reason: Reason, why: string, fix: string) =>
    new Failure(reason, `cannot reach ${name}: ${why}`, { host: name, try: fix });

  const searched = lines.find((line) => line.startsWith(MISSING_MARK))?.slice(MISSING_MARK.length);
  if (searched !== undefined) {
    const url = `ssh://${destination.replace(/[^@]*:[^@]*$/, "[$&]")}${
      address.port ? `:${address.port}` : ""
    }`;
    const why = `acpmux is neither in ~/.local/bin there nor on the PATH ${clip(inertLine(searched), 400)}`;
    return failure("ssh.acpmux_missing", why, acpmux("host", "setup", url, "--name", name));
  }
  if (status === null) return failure("ssh.no_route", `${destination} did not answer in time`, ssh("-v"));
  if (status !== SSH_ERROR) {
    return failure("ssh.failed", `the command there ended with status ${status}: ${said}`, ssh());
  }
  if (/HOST IDENTIFICATION HAS CHANGED|host key for .* has changed/i.test(stderr)) {
    return failure(
      "ssh.host_key",
      "its host key has changed; find out why before you remove the old one",
      ssh(),
    );
  }
  if (/Host key verification failed/.test(stderr)) {
    const why = "its host key is not known yet; check and accept it once, in a terminal";
    return failure("ssh.host_key", why, ssh("-o", "StrictHostKeyChecking=ask"));
  }
  if (/Permission denied \(|Too many authentication failures/.test(stderr)) {
    const why = `it accepts none of your keys, and acpmux never types a password (${said})`;
    return failure("ssh.key_rejected", why, shellJoin(["ssh-copy-id", ...port, destination]));
  }
  if (/Connection refused/.test(stderr)) {
    return failure("ssh.refused", `no sshd listens there (${said})`, ssh("-v"));
  }
  const noRoute = /Could not resolve|No route to host|unreachable|timed out|Host is down/.test(stderr);
  return failure(noRoute ? "ssh.no_route" : "ssh.failed", said || "ssh failed and said nothing", ssh("-v"));
}

/** The error that `acpmux --json` on a host ended its stderr with: its reason and its message, made inert. */
export function reportedFailure(stderr: string): Failure | undefined {
  let last: unknown;
  try {
    last = JSON.parse(stderr.trim().split("\n").at(-1)!);
  } catch {
    return undefined;
  }
  if (!isObject(last) || !isObject(last.error)) return undefined;
  const reported = Failure.fromWire(last.error, "host.error");
  const { harness } = reported.facts;
  const facts = typeof harness === "string" ? { harness: clip(harness, 80) } : {};
  return reported.withFacts(facts, inertQuote(clip(reported.message, 2000)));
}
