/** `deno task picture`: the README's pictures, taken from the built binary: `acpmux ui` in tmux, and the page in Chromium. @module */

import { join } from "node:path";
import { delay } from "../src/system/waiting.ts";
import { ROOT, runScript, ScriptError } from "./build/project.ts";
import { startBusyFleet } from "./demo/busy_fleet.ts";
import { Machines } from "./demo/machines.ts";
import { pictureOfPage } from "./demo/page_picture.ts";
import { terminalSvg } from "./demo/terminal_svg.ts";

const [COLUMNS, ROWS] = [120, 39];
const FILE = join(ROOT, "docs/ui.svg");
const PAGE_FILE = join(ROOT, "docs/web.png");

await runScript("picture", async () => {
  await using machines = new Machines(join(ROOT, "dist", "acpmux"));
  await startBusyFleet(machines);
  const tmux = (args: string) => machines.run("laptop", `tmux -u -f /dev/null -S ~/tmux ${args}`);
  async function screenWith(text: string): Promise<string> {
    for (const deadline = Date.now() + 20_000; Date.now() < deadline; await delay(100)) {
      const screen = await tmux("capture-pane -e -p");
      if (screen.includes(text)) return screen;
    }
    throw new ScriptError(`The screen never showed "${text}"`);
  }
  await tmux(`new-session -d -x ${COLUMNS} -y ${ROWS} 'cd shop && acpmux ui'`);
  try {
    await screenWith("asks: npm test");
    await tmux("send-keys Tab");
    Deno.writeTextFileSync(FILE, terminalSvg(await screenWith("[y] allow"), COLUMNS));
  } finally {
    await tmux("kill-server");
  }
  await pictureOfPage(machines, PAGE_FILE);
  console.log(`Wrote ${FILE} and ${PAGE_FILE}`);
});
