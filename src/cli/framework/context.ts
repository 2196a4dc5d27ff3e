import { Failure } from "../../protocol/failure.ts";
import { absolute } from "../../system/paths.ts";
import { DaemonClient } from "./daemon_client.ts";
import { Invocation } from "./invocation.ts";

/** What a command works with: the invocation, the daemon, and the meaning of its arguments here. */
export class Context extends Invocation {
  /** What the command exits with if it does not fail. Only one that runs another program sets it. */
  exitStatus = 0;
  /** Runs another command line in a context of the caller's, as a screen does for its menu. */
  execute: (context: Context, words: string[]) => Promise<void> = () =>
    Promise.reject(new Error("No commands"));
  #daemon?: DaemonClient;

  /** The daemon, which the first call starts if need be. */
  get daemon(): DaemonClient {
    return this.#daemon ??= new DaemonClient(this, {
      human: this.io.isTerminal("stdin") ? "person" : undefined,
    });
  }

  /** A SESSION argument as the daemon takes it: `@` is the session that this command runs inside. */
  session(ref: string): string {
    const own = ref === "@" ? this.io.env("ACPMUX_SESSION") : ref;
    if (!own) {
      throw new Failure(
        "cli.bad_argument",
        ref === "@" ? '"@" names a session only inside its own agent' : "SESSION is empty",
      );
    }
    return own;
  }

  /** A path on this machine, from the shell's folder. A leading `~` is left for the daemon. */
  path(path: string): string {
    return /^(\/|~$|~\/)/.test(path) ? path : absolute(path, this.io.cwd());
  }
}
