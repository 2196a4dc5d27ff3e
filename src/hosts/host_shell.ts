import { parseHostUrl, type SshAddress } from "../config/addresses.ts";
import type { HostSummary } from "../protocol/methods.ts";
import { type ProgramResult, runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import { sshOptions, UNATTENDED } from "./ssh_command.ts";
import { reportedFailure, sshFailure } from "./ssh_failure.ts";
import { acpmux } from "../system/shell_words.ts";
import type { Failure } from "../protocol/failure.ts";

/** Long enough to copy the binary over a slow line. ssh's own keep-alive notices a dead one. */
const TIMEOUT_MS = 3_600_000;

/** Runs single commands on a host through the user's own ssh, never waiting on a prompt. */
export class HostShell {
  #options?: Promise<string[]>;

  /** `name` is the host's name here, and `home` its daemon's `$ACPMUX_HOME` when that is not the default. */
  constructor(readonly name: string, readonly address: SshAddress, readonly home?: string) {}

  /** Runs a command line in the host's login shell, and returns its outcome even if it fails. */
  async attempt(line: string, input?: ReadableStream<Uint8Array>): Promise<ProgramResult> {
    const options = await (this.#options ??= sshOptions(this.address));
    return await runProgram(["ssh", ...UNATTENDED, ...options, "--", this.address.destination, line], {
      env: userEnvironment(),
      timeoutMs: TIMEOUT_MS,
      input,
    });
  }

  /** Runs a command line that must succeed, and returns its stdout. */
  async run(line: string, input?: ReadableStream<Uint8Array>): Promise<string> {
    const result = await this.attempt(line, input);
    if (result.code !== 0) throw this.failure(result);
    return result.stdout;
  }

  /** Why a command failed: as acpmux there reported it, or else as ssh did. */
  failure({ code, stderr, timedOut }: ProgramResult): Failure {
    const { name, address } = this;
    const reported = reportedFailure(stderr);
    const { harness } = reported?.facts ?? {};
    const isAboutAgent = /^(harness|agent|cli)\./.test(reported?.reason ?? "");
    const facts = { host: name, harness, try: isAboutAgent ? undefined : acpmux("host", "doctor", name) };
    return reported?.withFacts(facts, `on ${name}: ${reported.message}`) ??
      sshFailure({ name, address, status: timedOut ? null : code, stderr });
  }
}

/** The shell of a host that a client has heard of, and that is reached by ssh. */
export function shellOf({ name, url }: HostSummary): HostShell {
  return new HostShell(name, parseHostUrl(url) as SshAddress);
}
