/** The few libc calls that Deno does not offer. The constants for macOS follow its headers, untested. */

const MAC = Deno.build.os === "darwin";
const ARM = Deno.build.arch === "aarch64";

const O_RDWR = 2;
const O_NONBLOCK = MAC ? 0x4 : 0o4000;
const O_CLOEXEC = MAC ? 0x1000000 : 0o2000000;
const O_DIRECTORY = MAC ? 0x100000 : ARM ? 0o40000 : 0o200000;
const O_NOFOLLOW = MAC ? 0x100 : ARM ? 0o100000 : 0o400000;
/** Lets a 0711 ancestor be walked. macOS has no such flag. */
const O_PATH = MAC ? 0 : 0o10000000;
const FIOCLEX = MAC ? 0x20006601n : 0x5451n;
const POLLIN = 1;
const FALLOC_PUNCH_HOLE_KEEP_SIZE = 3;
const [SOCKET_LEVEL, PEER_OPTION] = MAC ? [0, 2] : [1, 17]; // LOCAL_PEERPID, SO_PEERCRED

export const AT_FDCWD = MAC ? -2 : -100;
export const ENOENT = 2;
export const EEXIST = 17;
const EAGAIN = MAC ? 35 : 11;

// `openat` and `ioctl` are variadic, so they are declared with their fixed arguments alone.
const { symbols: c } = Deno.dlopen(MAC ? "/usr/lib/libSystem.B.dylib" : "libc.so.6", {
  errno: { name: MAC ? "__error" : "__errno_location", parameters: [], result: "pointer" },
  strerror: { parameters: ["i32"], result: "pointer" },
  openat: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  mkdirat: { parameters: ["i32", "buffer", "u32"], result: "i32" },
  unlinkat: { parameters: ["i32", "buffer", "i32"], result: "i32" },
  mkfifo: { parameters: ["buffer", "u32"], result: "i32" },
  access: { parameters: ["buffer", "i32"], result: "i32" },
  readlink: { parameters: ["buffer", "buffer", "usize"], result: "isize" },
  write: { parameters: ["i32", "buffer", "usize"], result: "isize" },
  close: { parameters: ["i32"], result: "i32" },
  tcgetpgrp: { parameters: ["i32"], result: "i32" },
  getpgrp: { parameters: [], result: "i32" },
  ioctl: { parameters: ["i32", "u64"], result: "i32" },
  getsockopt: { parameters: ["i32", "i32", "i32", "buffer", "buffer"], result: "i32" },
  statvfs: { parameters: ["buffer", "buffer"], result: "i32" },
  truncate: { parameters: ["buffer", "i64"], result: "i32" },
  read: { parameters: ["i32", "buffer", "usize"], result: "isize" },
  poll: { parameters: ["buffer", "u64", "i32"], result: "i32", nonblocking: true },
  inotify_init1: { parameters: ["i32"], result: "i32", optional: true },
  inotify_add_watch: { parameters: ["i32", "buffer", "u32"], result: "i32", optional: true },
  inotify_rm_watch: { parameters: ["i32", "i32"], result: "i32", optional: true },
  malloc_trim: { parameters: ["usize"], result: "i32", optional: true },
  fallocate: { parameters: ["i32", "i32", "i64", "i64"], result: "i32", optional: true, nonblocking: true },
});

// Looked up once: finding the pointer after a call could itself change errno.
const errno = new Deno.UnsafePointerView(c.errno()!);

const encoder = new TextEncoder();
const [scratch, linkTarget] = [new Uint8Array(1024), new Uint8Array(1)];

/** A libc call that failed. */
export class LibcError extends Error {
  constructor(action: string, readonly errno: number) {
    super(`${action}: ${Deno.UnsafePointerView.getCString(c.strerror(errno)!)}`);
  }
}

function cString(text: string): Uint8Array<ArrayBuffer> {
  if (text.includes("\0")) throw new TypeError("A path cannot hold a NUL");
  return encoder.encode(`${text}\0`);
}

function checked(result: number, action: string): number {
  if (result < 0) throw new LibcError(action, errno.getInt32());
  return result;
}

/** Opens the folder `name` below the open folder `parent`. Fails on a link. */
export function openFolderAt(parent: number, name: string): number {
  return checked(c.openat(parent, cString(name), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), name);
}

/** Makes the owner-only folder `name` below the open folder `parent`. */
export function makeFolderAt(parent: number, name: string): void {
  checked(c.mkdirat(parent, cString(name), 0o700), name);
}

/** Removes the folder `name` below `parent` if it is empty. */
export function removeFolderAt(parent: number, name: string): void {
  c.unlinkat(parent, cString(name), MAC ? 0x80 : 0x200);
}

/** Closes a descriptor from this module. */
export function closeDescriptor(fd: number): void {
  c.close(fd);
}

/** Whether this user may enter a folder, or also make something in it. */
export function mayUse(folder: string, need: "enter" | "write"): boolean {
  return c.access(cString(folder), need === "enter" ? 1 : 3) === 0;
}

/** Whether surely nothing is at a path, not even a link. Deno can only say so by throwing, which takes ten times as long. */
export function isMissing(path: string): boolean {
  const { read, written } = encoder.encodeInto(path, scratch);
  if (read < path.length || written === scratch.length || path.includes("\0")) return false;
  scratch[written] = 0;
  return c.readlink(scratch, linkTarget, 1n) < 0 && errno.getInt32() === ENOENT;
}

/** Makes an owner-only FIFO. */
export function makeFifo(path: string): void {
  checked(c.mkfifo(cString(path), 0o600), path);
}

/** Opens a FIFO read-write and non-blocking: a write-only open hangs once its reader is dead. */
export function openFifo(path: string): number {
  return checked(c.openat(AT_FDCWD, cString(path), O_RDWR | O_NONBLOCK | O_CLOEXEC), path);
}

/** Writes up to 512 bytes to a FIFO, whole or not at all. False when the FIFO is full. */
export function writeFifo(fd: number, bytes: Uint8Array<ArrayBuffer>): boolean {
  if (c.write(fd, bytes, BigInt(bytes.length)) >= 0) return true;
  const code = errno.getInt32();
  if (code === EAGAIN) return false;
  throw new LibcError("write", code);
}

/** Gives back the disk space of a file's first `bytes`, where the system can. Offsets stay. Another thread does it. */
export async function releaseFileHead(path: string, bytes: number): Promise<void> {
  const fd = c.openat(AT_FDCWD, cString(path), O_RDWR | O_CLOEXEC);
  if (fd < 0) return;
  await c.fallocate?.(fd, FALLOC_PUNCH_HOLE_KEEP_SIZE, 0n, BigInt(bytes));
  c.close(fd);
}

/** Sets a file's size without opening it. */
export function setFileSize(path: string, size: number): void {
  checked(c.truncate(cString(path), BigInt(size)), path);
}

/** The bytes that this user may still write on the disk that holds `path`. Node's `statfs` costs 2 MiB to load. */
export function freeSpace(path: string): number {
  const result = new BigUint64Array(32);
  checked(c.statvfs(cString(path), result), path);
  // `f_frsize` times `f_bavail`. macOS counts blocks in 32 bits.
  return Number(result[1]) * Number(MAC ? new Uint32Array(result.buffer)[6] : result[4]);
}

/** Opens a non-blocking inotify instance; null on a system that has none. */
export function openInotify(): number | null {
  return c.inotify_init1 && checked(c.inotify_init1(O_NONBLOCK | O_CLOEXEC), "inotify");
}

/** Watches a path for the events in `mask`, and returns the watch's number. */
export function addInotifyWatch(fd: number, path: string, mask: number): number {
  return checked(c.inotify_add_watch!(fd, cString(path), mask), path);
}

/** Ends a watch, unless the deletion of its file has ended it already. */
export function removeInotifyWatch(fd: number, watch: number): void {
  c.inotify_rm_watch!(fd, watch);
}

/** Reads from a non-blocking descriptor, and returns how many bytes came: 0 when none waits. */
export function readAvailable(fd: number, buffer: Uint8Array<ArrayBuffer>): number {
  const size = Number(c.read(fd, buffer, BigInt(buffer.length)));
  return size < 0 && errno.getInt32() === EAGAIN ? 0 : checked(size, "read");
}

/** Resolves when a descriptor can be read, after `ms`, or at a signal. Another thread does the waiting. */
export async function whenReadable(fd: number, ms: number): Promise<void> {
  await c.poll(new Int32Array([fd, POLLIN]), 1n, ms);
}

/** The process at the other end of a unix socket, or null when the system does not say. */
export function socketPeer(fd: number): number | null {
  const credentials = new Int32Array(3);
  const length = new Uint32Array([credentials.byteLength]);
  return c.getsockopt(fd, SOCKET_LEVEL, PEER_OPTION, credentials, length) === 0 && credentials[0] || null;
}

/** Whether this process may read its terminal and change its modes without being stopped for it. */
export function inForeground(): boolean {
  return c.tcgetpgrp(0) === c.getpgrp();
}

/** Keeps every descriptor that is open now, such as a calling script's locks, from this process's children. */
export function setCloseOnExec(): void {
  for (const { name } of [...Deno.readDirSync("/dev/fd")]) {
    if (Number(name) > 2) c.ioctl(Number(name), FIOCLEX);
  }
}

/** Gives the system back the memory that glibc keeps after a burst of work. Elsewhere it does nothing. */
export function releaseFreeMemory(): void {
  c.malloc_trim?.(0n);
}
