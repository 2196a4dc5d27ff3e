/** `ls` over many real hosts, and a daemon with many sleeping sessions, each against a tenth of that. */
import assert from "node:assert/strict";
import { startIdleSessions } from "./idle_sessions.ts";
import { medians, reportTenfold, wholeProcess } from "./measure.ts";
import { benchMachine } from "./peers.ts";
import { startMs } from "./scale.ts";

const [HOSTS, SESSIONS_ON_A_HOST, SLEEPING] = [30, 20, 1000];

async function compareLists(what, few, many, [fewRows, manyRows]) {
  const ls = (machine) => wholeProcess(machine, [machine.binary, "ls"]);
  const rows = (machine) => ls(machine)().match(/ (ready|asleep) /g).length;
  assert.deepEqual([rows(few), rows(many)], [fewRows, manyRows]);
  const ms = await medians({ few: ls(few), many: ls(many) }, 60);
  reportTenfold(what, ms.few, ms.many);
}

export async function hosts(world) {
  const [few, many] = [await benchMachine(world, "few"), await benchMachine(world, "many")];
  for (let n = 0; n < HOSTS; n++) {
    const host = world.machine(`host${n}`, { config: {} });
    await startIdleSessions(host, SESSIONS_ON_A_HOST);
    for (const near of n < HOSTS / 10 ? [few, many] : [many]) await world.link(near, host);
  }
  const all = HOSTS * SESSIONS_ON_A_HOST;
  await compareLists(`ls, ${HOSTS / 10} host daemons`, few, many, [all / 10, all]);
}

export async function sleepers(world) {
  const [few, many] = [await benchMachine(world, "few"), await benchMachine(world, "many")];
  const sleep = async (client, session) => {
    for (const method of ["wait", "sleep"]) await client.call(`_acpmux/${method}`, { session });
  };
  await startIdleSessions(few, SLEEPING / 10, sleep);
  await startIdleSessions(many, SLEEPING, sleep);
  await compareLists(`ls, ${SLEEPING / 10} sleeping sessions`, few, many, [SLEEPING / 10, SLEEPING]);
  reportTenfold(`daemon start, ${SLEEPING / 10} sleeping sessions`, await startMs(few), await startMs(many));
}
