import { Context } from "./context.ts";
import type { DaemonClient } from "./daemon_client.ts";

/** The context of one session's part in a command that is about several. It asks nothing, and keeps what it would print. */
export class MemberContext extends Context {
  value: Record<string, unknown> = {};
  text = "";

  constructor(private readonly whole: Context) {
    super(whole.io, true);
  }

  override get daemon(): DaemonClient {
    return this.whole.daemon;
  }

  override print(value: unknown, text: () => string): void {
    [this.value, this.text] = [value as Record<string, unknown>, text()];
  }

  override notice(message: string): void {
    this.whole.notice(message);
  }

  override waitingFor(what: string, ms: number): Disposable {
    return this.whole.waitingFor(what, ms);
  }
}
