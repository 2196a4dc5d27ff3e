/**
 * File watching with inotify itself. `Deno.watchFs` opens each file that an event names, so one FIFO with no writer
 * blocks every watch in the process for good.
 */
import {
  addInotifyWatch,
  closeDescriptor,
  openInotify,
  readAvailable,
  removeInotifyWatch,
  whenReadable,
} from "./libc.ts";

const MASKS = { modified: 0x2, closed: 0x8 };
const QUEUE_OVERFLOW = 0x4000;
const EVENT_HEADER_BYTES = 16;
/** Closing a descriptor does not wake a thread that waits on it, so the thread comes back this often. */
const POLL_MS = 60_000;

const decoder = new TextDecoder();

/** Tells of changes to files. */
export interface FileWatcher {
  /** Calls `listener` when the file is `modified`, or a file in the folder but `except` is `closed` after writing. */
  watch(path: string, event: keyof typeof MASKS, listener: () => void, except?: string): Disposable;
  /** Delivers the events that have happened by now. */
  flush(): void;
  close(): void;
}

/** Opens a watcher, which calls `onError` if it stops by itself. Null on a system without inotify. */
export function openFileWatcher(onError: (error: unknown) => void): FileWatcher | null {
  const fd = openInotify();
  if (fd === null) return null;
  const listeners = new Map<number, { listener: () => void; except?: string }>();
  const buffer = new Uint8Array(64 << 10);
  const view = new DataView(buffer.buffer);
  let open = true;

  const isExcepted = (at: number) => {
    const except = listeners.get(view.getInt32(at, true))?.except;
    const name = at + EVENT_HEADER_BYTES;
    return except !== undefined && view.getUint32(at + 12, true) > 0 &&
      decoder.decode(buffer.subarray(name, buffer.indexOf(0, name))) === except;
  };
  const flush = () => {
    const due = new Set<number>();
    const size = open ? readAvailable(fd, buffer) : 0;
    for (let at = 0; at < size; at += EVENT_HEADER_BYTES + view.getUint32(at + 12, true)) {
      if (view.getUint32(at + 4, true) & QUEUE_OVERFLOW) listeners.forEach((_, watch) => due.add(watch));
      else if (!isExcepted(at)) due.add(view.getInt32(at, true));
    }
    for (const watch of due) listeners.get(watch)?.listener();
  };
  const listen = async () => {
    for (; open; flush()) await whenReadable(fd, POLL_MS);
  };
  listen().catch(onError).finally(() => {
    open = false;
    closeDescriptor(fd);
  });

  return {
    watch(path, event, listener, except) {
      const watch = addInotifyWatch(fd, path, MASKS[event]);
      listeners.set(watch, { listener, except });
      return {
        [Symbol.dispose]: () => void (open && listeners.delete(watch) && removeInotifyWatch(fd, watch)),
      };
    },
    flush,
    close() {
      // Removing a watch is an event too, which wakes the waiting thread.
      for (const watch of open ? listeners.keys() : []) removeInotifyWatch(fd, watch);
      listeners.clear();
      open = false;
    },
  };
}
