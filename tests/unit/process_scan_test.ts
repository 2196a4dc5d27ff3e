import { allProcesses } from "../../src/system/processes.ts";
import { until } from "../support/until.ts";

Deno.test("a scan sees the session of the program that a process runs now", async () => {
  await using child = new Deno.Command("/bin/sh", {
    args: ["-c", "read -r _; ACPMUX_SESSION=the-second exec /bin/sh -c 'read -r _'"],
    env: { ACPMUX_SESSION: "first" },
    stdin: "piped",
  }).spawn();
  const carries = (id) => allProcesses().some(({ pid, session }) => pid === child.pid && session === id);
  const input = child.stdin.getWriter();
  await until(() => carries("first"));
  await input.write(new TextEncoder().encode("\n"));
  await until(() => carries("the-second"));
  await input.close();
});
