/** Reads the process table: from `/proc` on Linux, and from `ps` on macOS. */

/** Names one process within one boot. */
export interface ProcessId {
  pid: number;
  /** Tells this process from a later one with the same pid. */
  started: string;
}

/** One running process. Zombies count as gone. */
export interface ProcessInfo extends ProcessId {
  parent: number;
  group: number;
  /** Its program's name. */
  name: string;
  hasTerminal: boolean;
  /** The `ACPMUX_SESSION` that it was started with. */
  session: string | null;
}

const LINUX = Deno.build.os === "linux";
const [shortLine, decoder] = [new Uint8Array(2048), new TextDecoder()];

/** The process with this pid, or null when there is none. */
export function processInfo(pid: number): ProcessInfo | null {
  return LINUX ? fromProc(pid) : fromPs(["-p", String(pid)])[0] ?? null;
}

/** The process with this pid as it can be stored and found again, or null when there is none. */
export function identify(pid: number): ProcessId | null {
  const started = (LINUX ? statOf(pid) : processInfo(pid))?.started;
  return started === undefined ? null : { pid, started };
}

/** Whether this very process still runs. @throws When the system cannot tell, as when no descriptor is free. */
export function isAlive({ pid, started }: ProcessId): boolean {
  // On macOS the first release stored start times in the local time zone.
  const local = !LINUX && !started.endsWith(" UTC");
  return (local ? fromPs(["-p", String(pid)], "local")[0] : identify(pid))?.started === started;
}

/** What the last scan found, by `image`. With a thousand agents or sleepers, reading it again is most of a scan. */
let scannedSessions = new Map<string, string>();

/** Every process on the machine. */
export function allProcesses(): ProcessInfo[] {
  if (!LINUX) return fromPs(["-ax"]);
  const [before, now] = [scannedSessions, new Map<string, string>()];
  const processes = [...Deno.readDirSync("/proc")].flatMap(({ name }) => {
    const stat = /^\d+$/.test(name) && statOf(Number(name));
    if (!stat) return [];
    const known = before.get(stat.image);
    const session = known ?? sessionOf(stat.pid);
    // A copy, since a slice would keep the whole environment in memory.
    if (session !== null) now.set(stat.image, known ?? [...session].join(""));
    return Object.assign(stat, { session });
  });
  scannedSessions = now;
  return processes;
}

/** Whether a process descends from an agent or has inherited an agent's `ACPMUX_SESSION`. */
export function isInsideAgent(process: ProcessInfo): boolean {
  return process.session !== null || enclosingSessions(process.parent).length > 0;
}

/** Each `ACPMUX_SESSION` that a process or one of its ancestors was started with. */
export function enclosingSessions(pid: number): string[] {
  const ids = new Set<string>();
  for (let at = pid > 0 ? processInfo(pid) : null; at; at = at.parent > 0 ? processInfo(at.parent) : null) {
    if (at.session !== null) ids.add(at.session);
  }
  return [...ids];
}

/** The present, on the clock of `startedAt`, rounded down as that is. */
export function processClock(): number {
  if (!LINUX) return Math.floor(Date.now() / 1000) * 1000;
  return Math.round(parseFloat(Deno.readTextFileSync("/proc/uptime")) * 100);
}

/** When a process started: on Linux in hundredths of a second since the boot, and elsewhere in milliseconds. */
export function startedAt({ started }: ProcessId): number {
  return LINUX ? Number(started) : Date.parse(started);
}

/** The environment that a process was started with; null where the system does not tell it exactly. */
export function environmentOf(pid: number): Record<string, string> | null {
  if (!LINUX) return null;
  return Object.fromEntries(
    readProc(pid, "environ").split("\0").filter(Boolean).map((entry) => entry.split(/=(.*)/s, 2)),
  );
}

/** Signals a process, unless it has gone or its pid has been reused. */
export function signalProcess(process: ProcessId, signal: Deno.Signal): void {
  if (!isAlive(process)) return;
  try {
    Deno.kill(process.pid, signal);
  } catch {
    // It ended meanwhile, or it runs as another user, out of our reach.
  }
}

let boot: string | undefined;

/** Names this boot of the machine. */
export function bootId(): string {
  return boot ??= LINUX
    ? Deno.readTextFileSync("/proc/sys/kernel/random/boot_id").trim()
    : output("/usr/sbin/sysctl", ["-n", "kern.bootsessionuuid"]).trim();
}

/** Reads a file that is one short line in one call, where `readTextFileSync` takes eight. */
function readShort(path: string): string {
  using file = Deno.openSync(path);
  return decoder.decode(shortLine.subarray(0, file.readSync(shortLine) ?? 0));
}

function readProc(pid: number, file: string, read: (path: string) => string = Deno.readTextFileSync): string {
  try {
    return read(`/proc/${pid}/${file}`);
  } catch (error) {
    // EPERM, ENOENT, ESRCH or EACCES: it has gone, or is another user's. Any other error says nothing of the process.
    if (/\(os error (1|2|3|13)\)/.test(String(error))) return "";
    throw error;
  }
}

/** `image` stays the same until the process runs another program, which moves its environment in memory. */
function statOf(pid: number): Omit<ProcessInfo, "session"> & { image: string } | null {
  const stat = readProc(pid, "stat", readShort);
  // The command's name comes first, in parentheses, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const started = fields[19];
  if (!started || fields[0] === "Z") return null;
  const name = stat.slice(stat.indexOf("(") + 1, stat.lastIndexOf(")"));
  return {
    pid,
    parent: Number(fields[1]),
    group: Number(fields[2]),
    name,
    started,
    hasTerminal: fields[4] !== "0",
    image: `${pid} ${started} ${name} ${fields[47]} ${fields[48]}`,
  };
}

function fromProc(pid: number): ProcessInfo | null {
  const stat = statOf(pid);
  return stat && { ...stat, session: sessionOf(pid) };
}

function sessionOf(pid: number): string | null {
  return /(?:^|\0)ACPMUX_SESSION=([^\0]+)/.exec(readProc(pid, "environ"))?.[1] ?? null;
}

/** `ps` prints start times in its own time zone, so that is fixed: the machine's may change while an agent runs. */
function fromPs(selection: string[], zone: "UTC" | "local" = "UTC"): ProcessInfo[] {
  const columns = ["-Eww", "-o", "pid=,ppid=,pgid=,state=,tty=,lstart=,command="];
  const table = output("/bin/ps", [...selection, ...columns], zone === "UTC" ? { TZ: "UTC0" } : {});
  return table.split("\n").flatMap((line) => {
    const [pid, parent, group, state, tty, ...rest] = line.trim().split(/\s+/);
    if (!state || state.startsWith("Z")) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      name: rest[5]?.split("/").at(-1) ?? "",
      started: rest.slice(0, 5).join(" ") + (zone === "UTC" ? " UTC" : ""),
      hasTerminal: tty !== "??",
      session: / ACPMUX_SESSION=(\S+)/.exec(line)?.[1] ?? null,
    };
  });
}

function output(program: string, args: string[], env: Record<string, string> = {}): string {
  return new TextDecoder().decode(
    new Deno.Command(program, { args, env, clearEnv: true }).outputSync().stdout,
  );
}
