/** The benchmark: the built binary beside two floors and two peers, in one run. `run.sh` starts it. */
import { World } from "../support/world.ts";
import { code } from "./code.ts";
import { hosts, sleepers } from "./fleet.ts";
import { memory } from "./memory.ts";
import { page } from "./page.ts";
import { purge } from "./purge.ts";
import { rules } from "./rules.ts";
import { scale } from "./scale.ts";
import { sleep } from "./sleep.ts";
import { startUp } from "./start_up.ts";
import { stream } from "./stream.ts";
import { turn } from "./turn.ts";
import { ui } from "./ui.ts";

const PARTS = {
  "start-up": startUp,
  turn,
  stream,
  memory,
  scale,
  hosts,
  sleepers,
  purge,
  rules,
  code,
  sleep,
  ui,
  page,
};

if (Deno.networkInterfaces().some(({ name }) => name !== "lo")) {
  throw new Error("The peers run only with the network cut off: use `deno task bench`");
}
const unknown = Deno.args.find((name) => !(name in PARTS));
if (unknown) throw new Error(`There is no part "${unknown}" among ${Object.keys(PARTS).join(", ")}`);

for (const name of Deno.args.length > 0 ? Deno.args : Object.keys(PARTS)) {
  console.log(`\n## ${name}`);
  await using world = new World();
  await PARTS[name](world);
}
Deno.exit(0);
