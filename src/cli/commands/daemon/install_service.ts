import { Failure, messageOf } from "../../../protocol/failure.ts";
import { readIfPresent, removeIfPresent, replaceFile } from "../../../system/files.ts";
import { parentOf } from "../../../system/paths.ts";
import { runProgram } from "../../../system/run_program.ts";
import { selfCommand } from "../../../system/self.ts";
import { serviceFor } from "../../../system/service.ts";
import { shellJoin } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";
import { stopDaemon } from "./stop_daemon.ts";

/** Hands the daemon to the service manager, takes it back, or only shows the file. */
export async function manageService(context: Context, action: "install" | "remove" | "print"): Promise<void> {
  const { file, text, enable, disable } = serviceFor(context.home);
  const wanted = text([...selfCommand(), "daemon", "run"]);
  const before = readIfPresent(file);
  if (action === "print") return context.print({ file, text: wanted }, () => wanted.trimEnd());
  if (action === "remove") {
    if (before !== null) await tellManager(context, disable);
    removeIfPresent(file);
    return context.print(
      { file, installed: false },
      () => before === null ? "not installed" : `removed ${file}`,
    );
  }

  Deno.mkdirSync(parentOf(file), { recursive: true });
  replaceFile(file, wanted);
  try {
    for (const command of enable) await tellManager(context, command);
  } catch (error) {
    if (before === null) removeIfPresent(file);
    else replaceFile(file, before);
    throw error;
  }
  // From now on a daemon that is needed is started through the manager.
  await stopDaemon(context, false);
  const { pid, endsAtLogout } = await context.daemon.call("health", {});
  context.print(
    { file, installed: true, pid, endsAtLogout },
    () => `installed ${file}; the daemon is pid ${pid}`,
  );
  if (endsAtLogout) context.say("acpmux: warning: it ends at your last logout\ntry: loginctl enable-linger");
}

async function tellManager({ io }: Context, argv: string[]): Promise<void> {
  const { code, stderr } = await runProgram(argv, { env: io.environment(), timeoutMs: 30_000 })
    .catch((error) => ({ code: 1, stderr: messageOf(error) }));
  if (code === 0) return;
  const message = `${
    shellJoin(argv)
  } failed: ${stderr.trim()}. Without a service, any command starts the daemon`;
  throw new Failure("service.failed", message, { try: "acpmux daemon start" });
}
