/** Sessions in every state, on two machines. @module */

import { dirname, join } from "node:path";
import { acpmux } from "../../src/system/shell_words.ts";
import { ROOT } from "../build/project.ts";
import type { Machines } from "./machines.ts";
import { FILES } from "./scenes.ts";

/** The name, agent, machine and prompt of each session. */
const SESSIONS = [
  ["docs", "gemini", "laptop", "Document the orders endpoint"],
  ["review", "codex", "laptop", "Review the payments branch"],
  ["flags", "opencode", "laptop", "Find unused feature flags"],
  ["postgres", "codex", "box", "Upgrade to Postgres 18"],
  ["flaky", "claude", "box", "Fix the flaky checkout test"],
] as const;
const ASKING = ["cache", "claude", "laptop", "Add a cache for the catalogue"] as const;

/** Links the machines, and starts the sessions from laptop's `~/shop`. The stand-in agent plays every agent's part. */
export async function startBusyFleet(machines: Machines, { withQuestion = false } = {}): Promise<void> {
  const argv = [Deno.execPath(), "run", "-A", "--no-config", join(ROOT, "scripts/demo/agent.ts")];
  const harnesses = Object.fromEntries(
    SESSIONS.map(([, agent]) => [agent, { argv, askingModes: ["default", "plan"] }]),
  );
  for (const machine of ["laptop", "box"] as const) await machines.configure(machine, { harnesses });
  await machines.run("box", "acpmux root add ~/work");
  await machines.run("laptop", await machines.linkCommand());
  for (const [name, text] of Object.entries(FILES)) {
    const path = join(machines.top, "laptop/shop", name);
    Deno.mkdirSync(dirname(path), { recursive: true });
    Deno.writeTextFileSync(path, text);
  }
  const inShop = (line: string) => machines.run("laptop", `cd shop && ${line}`);
  await inShop(
    "git init -q && git add . && git -c user.name=demo -c user.email=demo@example.com commit -qm first",
  );
  for (const [name, agent, machine, prompt] of [...SESSIONS, ...withQuestion ? [ASKING] : []]) {
    await inShop(
      acpmux(
        "new",
        "--sync",
        "--questions",
        "-n",
        name,
        "-m",
        agent,
        ...machine === "box" ? ["--host", "box"] : [],
        prompt,
      ),
    );
  }
  await inShop("acpmux wait docs review");
}
