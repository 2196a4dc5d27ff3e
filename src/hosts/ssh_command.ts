/** The arguments with which the user's own OpenSSH reaches a host. */
import type { SshAddress } from "../config/addresses.ts";
import { Failure } from "../protocol/failure.ts";
import { findProgram } from "../system/paths.ts";
import { runProgram } from "../system/run_program.ts";
import { userEnvironment } from "../system/self.ts";
import { inSh, shellJoin, shellPath } from "../system/shell_words.ts";

/** The options that keep ssh from prompting, and from setting up a terminal, forwarding or a lingering master. */
export const UNATTENDED = [
  "-T",
  "-a",
  "-x",
  ...[
    "BatchMode=yes",
    "ConnectTimeout=10",
    "ServerAliveInterval=15",
    "ClearAllForwardings=yes",
    "PermitLocalCommand=no",
    "ControlMaster=no",
    "LogLevel=ERROR",
  ].flatMap((option) => ["-o", option]),
];

/** Settings that stop ssh from running a command, as `ssh -G` prints them, and what undoes each. */
const OBSTACLES: [RegExp, string][] = [
  [/^remotecommand /m, "RemoteCommand=none"],
  [/^sessiontype (?!default)/m, "SessionType=default"],
  [/^stdinnull yes/m, "StdinNull=no"],
  [/^forkafterauthentication yes/m, "ForkAfterAuthentication=no"],
];

/** Begins the line that says how the host's shell finds acpmux. What a login prints comes before it. */
export const PROGRAM_MARK = "acpmux-program ";
/** The line, before that one, which says that the login shell is csh or tcsh. */
export const CSH_MARK = "acpmux-shell csh";
/** Begins the line on stderr that gives the `PATH` in which acpmux was not found. */
export const MISSING_MARK = "acpmux-missing ";

/** The `-p` that an address needs, if any. */
export function portOptions({ port }: SshAddress): string[] {
  return port === undefined ? [] : ["-p", String(port)];
}

/** The options that any command to this host needs. Only what the user's config sets is undone, as older ssh may not know it. */
export async function sshOptions(address: SshAddress): Promise<string[]> {
  const env = userEnvironment();
  if (!findProgram("ssh", env.PATH ?? "")) {
    throw new Failure(
      "ssh.not_installed",
      `there is no ssh on the PATH ${env.PATH}; install OpenSSH's client`,
    );
  }
  const port = portOptions(address);
  const { stdout } = await runProgram(["ssh", ...port, "-G", "--", address.destination], {
    env,
    timeoutMs: 5000,
  });
  return [...port, ...OBSTACLES.flatMap(([setting, undo]) => setting.test(stdout) ? ["-o", undo] : [])];
}

/** The start of a POSIX script that names the daemon's home, when that is not the login's default. */
export function homeSetting(home: string | undefined): string {
  return home ? `ACPMUX_HOME=${shellPath(home)}; export ACPMUX_HOME; ` : "";
}

/** A command line that finds acpmux on the host, says how after `PROGRAM_MARK`, and runs it. */
export function remoteAcpmux(args: string[], home?: string): string {
  return inSh(
    homeSetting(home) +
      `for p in "$HOME/.local/bin/acpmux" "$(command -v acpmux)" /usr/local/bin/acpmux /opt/homebrew/bin/acpmux; do ` +
      `[ -x "$p" ] || continue; echo; case $SHELL in *csh) echo "${CSH_MARK}";; esac; ` +
      `if [ "$p" = "$(command -v acpmux)" ]; then echo "${PROGRAM_MARK}acpmux"; else printf "%s\\n" "${PROGRAM_MARK}$p"; fi; ` +
      `exec "$p" ${shellJoin(args)}; done; echo "${MISSING_MARK}$PATH" >&2; exit 127`,
  );
}
