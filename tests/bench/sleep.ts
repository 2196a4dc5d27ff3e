/** What 20 real agents hold awake and asleep, and how long each takes to wake. */
import { startMock } from "../agents/mock_model.ts";
import { AGENTS, setUpAgent } from "../agents/profiles.ts";
import { median, report, timed } from "./measure.ts";

const EACH = 5;
const SLOW = { deadline: 120_000 };

function pss(pid) {
  try {
    return Number(/^Pss: +(\d+)/m.exec(Deno.readTextFileSync(`/proc/${pid}/smaps_rollup`))[1]) / 1024;
  } catch {
    return 0; // It has just ended.
  }
}

export async function sleep(world) {
  const mock = await startMock();
  world.defer(mock.close);
  const laptop = world.machine();
  laptop.writeConfig({
    harnesses: Object.fromEntries(AGENTS.map((agent) => [agent, setUpAgent(laptop, agent, mock.url)])),
  });
  const names = (agent) => Array.from({ length: EACH }, (_, n) => `${agent}-${n}`);
  const held = () => world.processes().reduce((sum, pid) => sum + pss(pid), 0);
  const turn = (name) => timed(() => laptop.ok(["send", name, "@@say hi@@"], SLOW));

  for (const agent of AGENTS) {
    for (const name of names(agent)) await laptop.ok(["run", "-m", agent, "-n", name, "@@say hi@@"], SLOW);
  }
  const awake = held();
  report(`${EACH * AGENTS.length} sessions awake, with the daemon, PSS`, awake, "MiB");
  await Promise.all(AGENTS.flatMap(names).map((name) => laptop.ok(["sleep", name], SLOW)));
  report("the same asleep", held(), "MiB", { most: awake / 20 });

  for (const agent of AGENTS) {
    const [waking, warm] = [[], []];
    for (const name of names(agent).slice(0, 3)) {
      waking.push(await turn(name));
      warm.push(await turn(name));
      await laptop.ok(["sleep", name], SLOW);
    }
    report(`waking ${agent}, beyond a turn of an agent that is awake`, median(waking) - median(warm), "ms");
  }
}
