/** `deno task demo:web`: the page, on two throw-away daemons with busy sessions. @module */

import { dirname, join } from "node:path";
import { readIfPresent } from "../src/system/files.ts";
import { deno, ROOT, runScript } from "./build/project.ts";
import { startBusyFleet } from "./demo/busy_fleet.ts";
import { Machines } from "./demo/machines.ts";

/** Without an argument, it is built first. */
const BINARY = Deno.args[0] ?? join(ROOT, "dist", "acpmux");
/** It names the folder of the demo that is up, which holds a lock on it. */
const RECORD = join(dirname(BINARY), ".web-demo");

await runScript("demo:web", async () => {
  Deno.mkdirSync(dirname(BINARY), { recursive: true });
  using record = Deno.openSync(RECORD, { create: true, write: true });
  if (!record.tryLockSync(true)) {
    const top = readIfPresent(RECORD);
    return console.log(top ? await new Machines(BINARY, top).pairingLink() : "The demo is still starting");
  }
  record.truncateSync();
  if (Deno.args.length === 0) {
    console.error("Building acpmux, and starting two daemons");
    await deno(["task", "build"]);
  }
  const ended = Promise.withResolvers<void>();
  await using machines = new Machines(BINARY);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    Deno.addSignalListener(signal, ended.resolve);
  }
  await startBusyFleet(machines, { withQuestion: true });
  const link = await machines.pairingLink();
  Deno.writeTextFileSync(RECORD, machines.top);
  console.log(
    `${link}\n\nThat pairs one browser; this task prints another while the demo is up. Ctrl-C ends it.`,
  );
  // A listener for a signal does not keep a program running.
  const alive = setInterval(() => {}, 60_000);
  await ended.promise;
  clearInterval(alive);
});
