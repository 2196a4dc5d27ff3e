import assert from "node:assert/strict";
import { AgentWatch } from "../../src/sessions/agent_watch.ts";
import { openFileWatcher } from "../../src/system/inotify.ts";
import { makeFifo } from "../../src/system/libc.ts";
import { until } from "../support/until.ts";

/** Runs `body` with an agent's folder under a watch whose watchers `open` makes. */
function watched(name, open, body) {
  Deno.test(name, { sanitizeOps: false, sanitizeResources: false }, async () => {
    const dir = Deno.makeTempDirSync();
    const agent = {
      dir,
      busy: true,
      seen: "",
      check() {},
      pump: () => agent.seen = Deno.readTextFileSync(`${dir}/out`),
    };
    const write = (text) => Deno.writeTextFileSync(`${dir}/out`, text, { append: true });
    const log = [];
    const watch = new AgentWatch((line) => log.push(line), open);
    write("");
    watch.add(agent);
    try {
      await body({ watch, agent, log, write, hears: (text) => until(() => agent.seen.endsWith(text)) });
    } finally {
      watch.close();
      Deno.removeSync(dir, { recursive: true });
    }
  });
}

watched(
  "a FIFO with no writer does not block the watch",
  openFileWatcher,
  async ({ watch, agent, log, write, hears }) => {
    makeFifo(`${agent.dir}/in`);
    for (const text of ["one", "two"]) {
      write(text);
      watch.audit(agent);
      await hears(text);
    }
    assert.deepEqual(log, []);
  },
);

const opened = [];
const recording = (onError) => {
  opened.push({ watcher: openFileWatcher(onError), onError });
  return opened.at(-1).watcher;
};

watched(
  "a watcher that goes deaf or fails is logged and replaced",
  recording,
  async ({ watch, agent, log, write, hears }) => {
    opened[0].watcher.close();
    write("missed");
    watch.audit(agent);
    await hears("missed");
    write("after silence");
    await hears("after silence");
    opened[1].onError(new Error("broken"));
    write("after an error");
    await hears("after an error");
    assert.deepEqual(log.map((line) => /dead \((.*)\), and is replaced/.exec(line)[1]), [
      "it missed output",
      "broken",
    ]);
  },
);

const refusing = () => {
  throw new Error("inotify: Too many open files");
};

for (
  const [what, open, lines] of [["there is no watcher", () => null, 0], ["none can be opened", refusing, 1]]
) {
  watched(`a busy agent is polled where ${what}`, open, async ({ watch, agent, log, write, hears }) => {
    watch.expectOutput(agent);
    for (const text of ["one", "two"]) {
      write(text);
      await hears(text);
    }
    watch.audit(agent);
    assert.equal(log.length, lines);
  });
}
