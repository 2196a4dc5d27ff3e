/** `deno task demo [BINARY]`: two throw-away daemons on loopback, a refused start with the command that works, and a round trip of code. @module */

import { join, resolve } from "node:path";
import { shellJoin } from "../src/system/shell_words.ts";
import { ROOT, runScript, ScriptError } from "./build/project.ts";

const binary = resolve(Deno.args[0] ?? join(ROOT, "dist", "acpmux"));
// Not under TMPDIR, which can be too long for a socket's path.
const top = Deno.realPathSync(Deno.makeTempDirSync({ dir: "/tmp", prefix: "acpmux-demo-" }));
type Machine = "laptop" | "box";

/** Runs a line in a machine's shell, and returns what it printed. It must end with the status `expected`. */
async function quietly(machine: Machine, line: string, expected = 0): Promise<string> {
  const home = join(top, machine);
  const { code, stdout } = await new Deno.Command("/bin/sh", {
    args: ["-c", `exec 2>&1; ${line}`],
    cwd: home,
    clearEnv: true,
    env: { HOME: home, PATH: `${top}/bin:/usr/bin:/bin`, XDG_CACHE_HOME: `${top}/cache` },
  }).output();
  const printed = new TextDecoder().decode(stdout).trimEnd();
  if (code !== expected) throw new ScriptError(`${line} ended with status ${code}:\n${printed}`);
  return printed;
}

async function show(machine: Machine, line: string, expected = 0): Promise<string> {
  console.log(`${machine}$ ${line}`);
  const printed = await quietly(machine, line, expected);
  console.log(printed);
  return printed;
}

async function demonstrate(): Promise<void> {
  console.log("# Two machines. box lets others start sessions in ~/work, and laptop links to it.");
  await show("box", "acpmux root add ~/work");
  const { listen } = JSON.parse(await quietly("box", "acpmux daemon listen 127.0.0.1:0 --json"));
  Deno.writeTextFileSync(join(top, "laptop", "box.tokens"), await quietly("box", "acpmux token --peer"));
  await show("laptop", `acpmux host add box ws://${listen} --token-file box.tokens`);

  console.log("\n# A folder outside box's roots is refused, with the command that works.");
  const refusal = await show("laptop", "acpmux new --host box -m demo -n api --cwd '~/src/api' -d", 2);
  console.log("\n# That command, as it was printed.");
  await show("laptop", refusal.split("; instead: ").at(-1)!);

  console.log("\n# The session lives on box, and is box/api from here.");
  await show("laptop", shellJoin(["acpmux", "send", "box/api", "hello from the laptop"]));

  console.log("\n# The work in hand goes to box, uncommitted, and what the agent makes of it comes back.");
  const commit = "git -c user.name=demo -c user.email=demo@example.com commit -qm first";
  await quietly(
    "laptop",
    `git init -q app && cd app && echo first >notes && git add . && ${commit} && echo draft >>notes`,
  );
  const config = JSON.parse(await quietly("box", "cat .acpmux/config.json"));
  Deno.writeTextFileSync(
    join(top, "box/.acpmux/config.json"),
    JSON.stringify({ ...config, peerPolicies: ["approve-all"] }),
  );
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
  for (const folder of ["bin", "laptop", "box"]) Deno.mkdirSync(join(top, folder));
  Deno.symlinkSync(binary, join(top, "bin", "acpmux"));
  // Ctrl-C ends the command that is running, and then the daemons are still stopped.
  Deno.addSignalListener("SIGINT", () => {});
  try {
    await demonstrate();
  } finally {
    for (const machine of ["laptop", "box"] as const) {
      await quietly(machine, "acpmux daemon stop --end-agents");
    }
    Deno.removeSync(top, { recursive: true });
    console.log("\n# Both daemons are stopped, and their folders removed.");
  }
});
