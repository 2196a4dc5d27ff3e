import { DatabaseSync } from "node:sqlite";

/** Runs `work` on a machine's database, whose daemon should not be running. */
export function withDatabase(machine, work) {
  const db = new DatabaseSync(`${machine.acpmuxHome}/acpmux.db`);
  try {
    return work(db);
  } finally {
    db.close();
  }
}

/** A session's whole transcript, as events. */
export async function eventsOf(machine, ref) {
  const lines = (await machine.ok(["log", ref, "--json"], { deadline: 120_000 })).split("\n");
  return lines.slice(0, -1).map((line) => JSON.parse(line));
}

/** A process's resident memory, in MiB. */
export async function residentMiB(machine, pid) {
  return Number((await machine.exec(["ps", "-o", "rss=", "-p", `${pid}`])).stdout) / 1024;
}

/** The files under a machine's ACPMUX_HOME that hold this text, in any letter case. */
export async function filesWith(machine, text) {
  const { stdout } = await machine.exec(["grep", "-rliF", "--devices=skip", "--", text, machine.acpmuxHome]);
  return stdout.split("\n").slice(0, -1).map((path) => path.slice(machine.acpmuxHome.length + 1));
}
