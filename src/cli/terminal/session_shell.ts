/** A shell or a command in a session's folder, here or through the user's own ssh. */
import { environmentFor } from "../../agents/environment.ts";
import { onHost } from "../../hint/commands.ts";
import { routeTo } from "../../hosts/route.ts";
import { Failure } from "../../protocol/failure.ts";
import { inertLine } from "../../system/inert_text.ts";
import { isFolder } from "../../system/paths.ts";
import { acpmux } from "../../system/shell_words.ts";
import type { Context } from "../framework/context.ts";
import { dialledHost, runInTerminal, tooOld, typeItThere } from "./run_in_terminal.ts";

/** Runs `argv`, or else the user's shell, and makes its status the command's own. */
export async function openShell(context: Context, ref: string, argv: string[]): Promise<void> {
  const { io } = context;
  const { session } = await context.daemon.call("info", { session: ref });
  const { host, cwd, name, movedTo } = session;
  if (movedTo && (host !== null || !isFolder(cwd))) {
    throw new Failure("session.moved", `${session.ref} has moved to ${movedTo.ref}`, {
      try: acpmux("shell", movedTo.ref),
    });
  }
  if (host === null) {
    if (!isFolder(cwd)) {
      throw new Failure("cwd.unusable", inertLine(`the session's folder ${cwd} is gone`), { cwd });
    }
    // A command run by `ssh HOST COMMAND` has had no login, and would miss the user's own programs.
    const env = { ...await environmentFor(io.environment()), PWD: cwd };
    const shell = [
      io.env("SHELL") || "/bin/sh",
      ...io.env("SSH_CONNECTION") && io.isTerminal("stdin") ? ["-l"] : [],
    ];
    context.exitStatus = await runInTerminal(context, { argv: argv.length > 0 ? argv : shell, cwd, env });
    return;
  }
  const route = routeTo(await dialledHost(context, host));
  if (route.firstRelease) throw tooOld(route, "shell");
  // A terminal there makes its user a person, so only a person here gets one.
  const terminal = io.isTerminal("stdout") && (await context.daemon.greeting()).human === "person";
  const script = onHost(route, [["acpmux", "shell", name, ...argv.length > 0 ? ["--", ...argv] : []]], {
    terminal,
  });
  if (!route.ssh) throw typeItThere(route, script);
  const [ssh = "ssh", ...args] = script.steps[0]!.argv;
  context.exitStatus = await runInTerminal(context, {
    argv: [ssh, ...terminal ? [] : ["-T"], ...args],
    cwd: "/",
    env: io.environment(),
  });
}
