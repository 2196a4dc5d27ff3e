import type { Database } from "../store/database.ts";
import type { Home } from "../system/home.ts";
import { runProgram } from "../system/run_program.ts";
import { selfCommand, userEnvironment } from "../system/self.ts";

const CHECK_TIMEOUT_MS = 600_000;

let running: Promise<void> | undefined;

/** Has the whole database read, in another process because that takes long, and records any damage on `db`. */
export function checkStore(db: Database, home: Home): Promise<void> {
  if (db.damage) return Promise.resolve();
  const env = { ...userEnvironment(), ACPMUX_HOME: home.path };
  return running ??= runProgram([...selfCommand(), "doctor", "--find-damage"], {
    env,
    timeoutMs: CHECK_TIMEOUT_MS,
  })
    .then(({ code, stdout }) => code === 0 && stdout !== "" ? db.damaged(stdout) : undefined)
    .catch(() => {}) // `db.damage` has it, or the installed file is gone and nothing can be said.
    .finally(() => running = undefined);
}
