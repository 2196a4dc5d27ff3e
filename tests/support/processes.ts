/**
 * Processes by id.
 *
 *     await until(() => !isRunning(pid));
 */

/** Whether `pid` is alive. A zombie is not. */
export function isRunning(pid) {
  const { stdout } = new Deno.Command("ps", { args: ["-o", "stat=", "-p", `${pid}`] }).outputSync();
  return /^\s*[^Z\s]/.test(new TextDecoder().decode(stdout));
}

/**
 * Copies a file that is about to be run, in another process. If this one wrote it, a child that a parallel test
 * forked meanwhile would hold it open for writing, and running it would fail with "Text file busy".
 */
export function copyProgram(from, to) {
  const { success } = new Deno.Command("cp", { args: ["-p", from, to], stderr: "inherit" }).outputSync();
  if (!success) throw new Error(`Cannot copy ${from} to ${to}`);
}

/** Signals `pid`, unless it has already ended. */
export function signal(pid, name = "SIGKILL") {
  try {
    Deno.kill(pid, name);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
  }
}

/** The processes whose `HOME` is under `folder`, which only the world that made the folder hands out. */
export function processesAtHomeIn(folder) {
  const mark = `HOME=${folder}/`;
  if (Deno.build.os !== "linux") {
    const { stdout } = new Deno.Command("ps", { args: ["-AEww", "-o", "pid=,command="] }).outputSync();
    const lines = new TextDecoder().decode(stdout).split("\n");
    return lines.filter((line) => line.includes(` ${mark}`)).map((line) => parseInt(line));
  }
  return Array.from(Deno.readDirSync("/proc"), (entry) => Number(entry.name)).filter((pid) => {
    try {
      return pid > 0 && `\0${Deno.readTextFileSync(`/proc/${pid}/environ`)}`.includes(`\0${mark}`);
    } catch {
      return false; // It has ended, or is another user's.
    }
  });
}
