import type { Result } from "../../../protocol/methods.ts";
import type { Context } from "../../framework/context.ts";
import { table } from "../../output/table.ts";

/** Prints a daemon's status, or that none runs. */
export function printStatus(context: Context, status: Result<"status"> | null): void {
  if (!status) {
    const none = { running: false, pid: null, version: null, socket: context.home.socket, listen: null };
    return context.print(none, () => "not running; any command starts it");
  }
  const { pid, version, build, socket, listen, tls, agents, problems, damage } = status;
  context.print({ running: true, ...status }, () =>
    table([
      ["running", `pid ${pid}, with ${agents} agent${agents === 1 ? "" : "s"}`],
      ["version", `${version} (${build})`],
      ["socket", socket],
      ["listen", listen ? `${tls ? "wss" : "ws"}://${listen}` : "off"],
      ...[...problems, ...damage ? [damage] : []].map((problem) => ["problem", problem]),
    ]));
}
