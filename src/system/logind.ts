import { readIfPresent } from "./files.ts";
import { findProgram } from "./paths.ts";
import { runProgram } from "./run_program.ts";

/** Whether systemd would kill this process when its user's last login ends. `loginctl` is looked for on `searchPath`. */
export async function endsAtLogout(searchPath: string): Promise<boolean> {
  const loginctl = findProgram("loginctl", searchPath);
  if (!loginctl) return false;
  const show = async (...args: string[]) =>
    (await runProgram([loginctl, ...args], { timeoutMs: 3000 })).stdout;
  const group = readIfPresent("/proc/self/cgroup") ?? "";
  // The user's own service manager goes at the last logout unless it lingers; a login's scope, if logind is set so.
  return /\/user@\d+\.service\//.test(group)
    ? /^Linger=no/m.test(await show("show-user", String(Deno.uid())))
    : !group.includes("/system.slice/") && /^KillUserProcesses=yes/m.test(await show("show-session"));
}
