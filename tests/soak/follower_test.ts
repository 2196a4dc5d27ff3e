import assert from "node:assert/strict";
import { connect } from "node:net";
import { createInterface } from "node:readline";
import { scriptedMachine } from "../support/fleet.ts";
import { residentMiB } from "../support/store.ts";
import { test, until, within } from "../support/world.ts";

const EVENTS = 1_000_000;

test("followers that stop reading cost no memory, and then get all of 1,000,000 events", async (world) => {
  const laptop = scriptedMachine(world, "laptop");
  await laptop.ok(["new", "-n", "s"]);
  const { pid, socket: path } = await laptop.json(["daemon", "status"]);
  // One reads by cursor, into a pipe that nobody reads yet. The other is an ACP client, which is pushed to.
  const counter = "awk -F '[:,]' '$2 != NR { exit 1 } END { print NR }'";
  const byCursor = laptop.start([
    "sh",
    "-c",
    `acpmux log s -f --json | { until [ -e go ]; do sleep 0.1; done; ${counter}; }`,
  ]);
  const pushed = connect(path).pause();
  world.defer(() => pushed.destroy());
  const prompt = [{ type: "text", text: `stream ${EVENTS} 100` }];
  pushed.write(
    `${
      JSON.stringify({ jsonrpc: "2.0", id: 1, method: "session/prompt", params: { sessionId: "s", prompt } })
    }\n`,
  );

  const memoryAt = async (seq) => {
    await until(async () => (await laptop.json(["info", "s"])).lastSeq >= seq, 180_000);
    return await residentMiB(laptop, pid);
  };
  const [early, late] = [await memoryAt(EVENTS / 5), await memoryAt(EVENTS + 2)];
  // Holding what they have not read would take 200 MB more for each.
  assert.ok(late - early < 60, `the daemon grew from ${early} to ${late} MiB`);

  laptop.write("work/go", "");
  const readAll = async () => {
    let count = 0;
    for await (const line of createInterface({ input: pushed })) {
      const { id, params } = JSON.parse(line);
      if (id === 1) return count;
      if (params.update.content.text !== `${count++} `.padStart(100, ".")) {
        assert.fail(`event ${count} is ${line}`);
      }
    }
  };
  assert.equal(await within(readAll(), () => "the stream", 180_000), EVENTS);
  await laptop.ok(["kill", "s"]);
  assert.equal((await byCursor.done(180_000)).stdout, `${EVENTS + 2}\n`);
});
