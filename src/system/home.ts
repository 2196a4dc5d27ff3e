import { absolute, entryAt, expandHome, parentOf, resolveForWrite } from "./paths.ts";

/** `sun_path` holds 104 bytes on macOS and 108 on Linux, with the closing NUL. */
const MAX_SOCKET_PATH_BYTES = 100;

/** Where everything in one `$ACPMUX_HOME` lives. */
export interface Home {
  /** The user's own home folder. */
  user: string;
  /** `$ACPMUX_HOME`, canonical. */
  path: string;
  socket: string;
  config: string;
  tokens: string;
  database: string;
  log: string;
  agents: string;
  scratch: string;
  /** Prompts kept for the commands that errors suggest. */
  prompts: string;
  /** Secrets that a suggested command takes to a host. */
  outgoing: string;
  /** Files on their way to a prompt. */
  uploads: string;
  /** The repository that is kept for each project whose work has been sent here. */
  projects: string;
  /** The folders of the sessions that have a copy of such work. */
  work: string;
  /** What is known of each folder that acpmux made, by session. */
  checkpoints: string;
  /** Code on its way to or from another machine. Nothing there outlives the daemon. */
  transfers: string;
  /** The moves that this daemon has begun and not finished. */
  moves: string;
  /** Copies of the conversations of sessions that have no agent, by session. */
  conversations: string;
  /** Prompts that wait for their hosts. */
  outbox: string;
  /** What was last heard from each host. */
  heard: string;
  /** What has been typed for a session and not sent, by its id. */
  drafts: string;
  /** The devices that are paired with the page. */
  devices: string;
}

/** Finds the home that an environment names. Creates nothing. */
export function locateHome(env: (name: string) => string | undefined): Home {
  const user = absolute(env("HOME") || "/");
  const named = expandHome(env("ACPMUX_HOME") || "~/.acpmux", user);
  const spelled = named.startsWith("/") ? named : absolute(named, Deno.cwd());
  const path = resolveForWrite(spelled) ?? spelled;
  return {
    user,
    path,
    socket: socketFor(path),
    config: `${path}/config.json`,
    tokens: `${path}/tokens.json`,
    database: `${path}/acpmux.db`,
    log: `${path}/daemon.log`,
    agents: `${path}/agents`,
    scratch: `${path}/scratch`,
    prompts: `${path}/prompts`,
    outgoing: `${path}/outgoing`,
    uploads: `${path}/uploads`,
    projects: `${path}/projects`,
    work: `${path}/work`,
    checkpoints: `${path}/checkpoints`,
    transfers: `${path}/transfers`,
    moves: `${path}/moves`,
    conversations: `${path}/conversations`,
    outbox: `${path}/outbox`,
    heard: `${path}/heard`,
    drafts: `${path}/drafts`,
    devices: `${path}/devices.json`,
  };
}

/** Makes the home if it is missing, and keeps it to its owner. */
export function makeHome(home: Home): void {
  Deno.mkdirSync(home.path, { recursive: true, mode: 0o700 });
  if (!isPrivateFolder(Deno.statSync(home.path))) Deno.chmodSync(home.path, 0o700);
}

/** Opens the file to `flock`: the running daemon's, or that of the one client that may start a daemon. */
export function lockFile(home: Home, name: "daemon" | "start"): Deno.FsFile {
  return Deno.openSync(`${home.path}/${name}.lock`, { create: true, write: true, mode: 0o600 });
}

/** Connects to the home's socket; null when no daemon listens there. */
export async function connectToDaemon(home: Home): Promise<Deno.UnixConn | null> {
  const folder = parentOf(home.socket);
  // Anyone can make a folder in /tmp, and would be handed the caller's environment.
  const entry = folder === home.path ? undefined : entryAt(folder);
  if (entry === null || entry && !isPrivateFolder(entry)) return null;
  return await Deno.connect({ transport: "unix", path: home.socket }).catch((error) => {
    // Having no descriptor free does not show that there is no daemon.
    if (/\(os error 2[34]\)/.test(String(error))) throw error;
    return null;
  });
}

/** Whether a folder is a real one that only this user can enter. */
export function isPrivateFolder(entry: Deno.FileInfo): boolean {
  return entry.isDirectory && entry.uid === Deno.uid() && ((entry.mode ?? 0) & 0o077) === 0;
}

/** The socket is in the home, unless that path is too long: then it is named by the home's hash. */
function socketFor(home: string): string {
  const inside = `${home}/daemon.sock`;
  const fits = new TextEncoder().encode(inside).length <= MAX_SOCKET_PATH_BYTES;
  return fits ? inside : `/tmp/acpmux-${Deno.uid()}/${homeHash(home)}.sock`;
}

/** A short name for the home at this path (FNV-1a). */
export function homeHash(path: string): string {
  return new TextEncoder().encode(path).reduce(
    (hash, byte) => BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n),
    0xcbf29ce484222325n,
  ).toString(16);
}
