import { parseHostUrl, type SshAddress } from "../config/addresses.ts";
import type { Fix } from "../hint/refused_start.ts";
import { HostShell } from "../hosts/host_shell.ts";
import type { Failure } from "../protocol/failure.ts";
import type { Session } from "../protocol/shapes.ts";
import { inert } from "../system/inert_text.ts";
import { shellJoin } from "../system/shell_words.ts";
import type { Context } from "./context.ts";

/** Runs a refusal's suggestion: `unasked` for `--fix`, and otherwise if the person agrees. */
export async function fixStart(
  context: Context,
  refusal: Failure,
  fix: Fix,
  unasked: boolean,
): Promise<Session> {
  if (fix.blocked !== undefined) {
    throw unasked
      ? refusal.retold(
        { ...refusal.facts, fixBlocked: fix.blocked },
        `--fix stops because ${fix.blocked}. ${refusal.message}`,
      )
      : refusal;
  }
  const host = String(refusal.facts.host);
  if (!unasked && !await confirm(context, `acpmux: ${refusal.code}: ${refusal.message}\nRun that now?`)) {
    throw refusal.retold({}, "the session was not started");
  }
  const { action, changes } = fix;
  const how = "ssh" in action ? [`It starts on ${host} itself: ${shellJoin(action.ssh)}`] : [];
  context.notice([`fixing ${refusal.reason}`, ...changes, ...how].join(". "));
  if ("start" in action) return (await context.daemon.call("start", action.start)).session;

  using _wait = context.waitingFor(`${host} to start the agent`, 5000);
  const { url } = (await context.daemon.call("hosts", {})).hosts.find(({ name }) => name === host)!;
  await new HostShell(host, parseHostUrl(url) as SshAddress).run(action.ssh.at(-1)!);
  return (await context.daemon.call("info", { session: action.ref })).session;
}

async function confirm({ io }: Context, question: string): Promise<boolean> {
  io.err(`${inert(question)} [y/N] `);
  const buffer = new Uint8Array(256);
  return /^y(es)?$/i.test(
    new TextDecoder().decode(buffer.subarray(0, await io.stdin.read(buffer) ?? 0)).trim(),
  );
}
