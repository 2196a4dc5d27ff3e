/** `deno task demo [BINARY]`: two throw-away daemons on loopback, a refused start with the command that works, and a round trip of code. @module */

import { join, resolve } from "node:path";
import { shellJoin } from "../src/system/shell_words.ts";
import { ROOT, runScript } from "./build/project.ts";
import { type Machine, Machines } from "./demo/machines.ts";

const machines = new Machines(resolve(Deno.args[0] ?? join(ROOT, "dist", "acpmux")));

async function show(machine: Machine, line: string, expected = 0): Promise<string> {
  console.log(`${machine}$ ${line}`);
  const printed = await machines.run(machine, line, expected);
  console.log(printed);
  return printed;
}

async function demonstrate(): Promise<void> {
  console.log("# Two machines. box lets others start sessions in ~/work, and laptop links to it.");
  await show("box", "acpmux root add ~/work");
  await show("laptop", await machines.linkCommand());

  console.log("\n# A folder outside box's roots is refused, with the command that works.");
  const refusal = await show("laptop", "acpmux new --host box -m demo -n api --cwd '~/src/api' -d", 2);
  console.log("\n# That command, as it was printed.");
  await show("laptop", refusal.split("; instead: ").at(-1)!);

  console.log("\n# The session lives on box, and is box/api from here.");
  await show("laptop", shellJoin(["acpmux", "send", "box/api", "hello from the laptop"]));

  console.log("\n# The work in hand goes to box, uncommitted, and what the agent makes of it comes back.");
  const commit = "git -c user.name=demo -c user.email=demo@example.com commit -qm first";
  await machines.run(
    "laptop",
    `git init -q app && cd app && echo first >notes && git add . && ${commit} && echo draft >>notes`,
  );
  await machines.configure("box", { peerPolicies: ["approve-all"] });
  console.log(`# For this, box's owner has put approve-all into its peerPolicies.`);
  await show(
    "laptop",
    `acpmux run --host box --sync --cwd app -m demo -n fix --policy approve-all -q 'shell echo polished >>notes'`,
  );
  await show("laptop", "acpmux diff box/fix");
  await show("laptop", "cd app && acpmux apply box/fix && cat notes");
  await show("laptop", "acpmux ls");
}

await runScript("demo", async () => {
  try {
    await demonstrate();
  } finally {
    await machines[Symbol.asyncDispose]();
    console.log("\n# Both daemons are stopped, and their folders removed.");
  }
});
