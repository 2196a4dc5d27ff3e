/** Starts from the clock, so that revisions usually grow across restarts too. Nothing may rely on that. */
let revision = Date.now() * 1000;

/** A number greater than that of every change that this daemon has made so far. */
export function nextRevision(): number {
  return ++revision;
}
