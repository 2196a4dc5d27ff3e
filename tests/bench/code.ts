/** `--sync` and checkpoints on 20,000 files, beside git over the same sshd; and the memory that 1 GiB takes. */
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { sh } from "../support/git.ts";
import { sshd } from "../support/sshd.ts";
import { toDaemon } from "./clients.ts";
import { median, medians, report, reportRatio, timed } from "./measure.ts";
import { benchMachine } from "./peers.ts";

const [FOLDERS, FILES, ROUNDS] = [200, 100, 5];
const SLOW = { deadline: 600_000 };
const rss = (pid) =>
  Number(/^VmRSS:\s+(\d+)/m.exec(Deno.readTextFileSync(`/proc/${pid}/status`))?.[1] ?? 0) / 1024;

/** A session on an open connection to a machine's daemon. */
async function opened(machine, sessionId) {
  const client = await toDaemon(machine);
  await client.call("session/resume", { sessionId });
  return { prompt: (text) => client.prompt(sessionId, text) };
}

export async function code(world) {
  const [laptop, box] = [await benchMachine(world), await benchMachine(world, "box")];
  await sshd(laptop, box);
  box.install();
  await laptop.ok(["host", "add", "box"]);
  for (let file = 0; file < FOLDERS * FILES; file++) {
    const lines = Array.from(
      { length: 40 },
      (_, line) => `export const value${line} = "${randomBytes(8).toString("hex")}";\n`,
    );
    laptop.write(`work/app/src/${file % FOLDERS}/${file}.ts`, lines.join(""));
  }
  const cwd = laptop.path("work/app");
  const here = (line) => sh(laptop, cwd, line, { GIT_ALLOW_PROTOCOL: "file:ssh" });
  await here("git init -q && git add . && git -c gc.auto=0 commit -qm first && git gc -q");
  await here(`git clone -q --bare . ${box.path("origin.git")}`);
  const start = (name) => laptop.json(["new", "--host", "box", "--sync", "-n", name], { cwd, ...SLOW });
  const purge = (name) => laptop.ok(["kill", `box/${name}`, "--purge", "--discard"], SLOW);
  // What the last run wrote must not be charged to this one.
  const measure = async (work) => (await here("sync"), await timed(work));

  const [first, clone, later, push] = [[], [], [], []];
  for (let round = 0; round < ROUNDS; round++) {
    clone.push(await measure(() => here("git clone -q box:origin.git ../clone")));
    first.push(await measure(() => start("first")));
    await here(`echo ${round} >>src/0/0.ts && git commit -qam more && echo ${round} >>src/1/1.ts`);
    push.push(
      await measure(() =>
        here(
          `git push -q box:origin.git HEAD:refs/heads/b${round} && ssh box git -C origin.git worktree add -q ../tree${round} b${round}`,
        )
      ),
    );
    later.push(await measure(() => start("later")));
    await here("rm -rf ../clone");
    for (const name of ["first", "later"]) await purge(name);
    await laptop.ok(["prune", "--host", "box"], SLOW);
  }
  reportRatio("a first --sync of 20,000 files", median(first), median(clone), "git clone", 1.5);
  reportRatio("a later one", median(later), median(push), "git push and git worktree add", 1.5);

  // A turn takes two checkpoints, and the edit makes one of them store something.
  const session = await start("turns");
  const [own, plain] = [
    await opened(box, "turns"),
    await opened(box, (await box.json(["new", "--cwd", box.work])).name),
  ];
  await new Promise((resolve) => setTimeout(resolve, 2000));
  let edits = 0;
  const edit = () => Deno.writeTextFileSync(`${session.cwd}/src/2/2.ts`, `${edits++}\n`);
  const status = new Deno.Command("git", {
    args: ["status"],
    cwd: session.cwd,
    env: box.env,
    clearEnv: true,
  });
  const times = await medians(
    {
      status: () => assert.ok(status.outputSync().success),
      plain: () => plain.prompt("say hi"),
      still: () => own.prompt("say hi"),
      edited: () => (edit(), own.prompt("say hi")),
    },
    5,
    10,
  );
  const still = (times.still - times.plain) / 2;
  reportRatio("a checkpoint, with nothing changed", still, times.status, "git status", 2);
  reportRatio(
    "a checkpoint, with a file changed",
    times.edited - times.plain - still,
    times.status,
    "git status",
    2,
  );
  await purge("turns");

  await here("head -c 1G /dev/urandom >large");
  const daemons = await Promise.all(
    [laptop, box].map(async (machine) => (await machine.json(["daemon", "status"])).pid),
  );
  const bridge = world.processes().find((pid) =>
    Deno.readTextFileSync(`/proc/${pid}/cmdline`).includes("\0link\0")
  );
  const pids = [...daemons, bridge];
  const [before, peaks] = [pids.map(rss), pids.map(rss)];
  const sampler = setInterval(() => pids.forEach((pid, at) => peaks[at] = Math.max(peaks[at], rss(pid))), 20);
  await laptop.ok(["new", "--host", "box", "-n", "beside"]);
  const [beside, waits] = [await opened(laptop, "box/beside"), []];
  let sending = true;
  const prompting = (async () => {
    for (; sending; await new Promise((resolve) => setTimeout(resolve, 100))) {
      waits.push(await timed(() => beside.prompt("say hi")));
    }
  })();
  report("a --sync with 1 GiB that does not compress", await timed(() => start("large")) / 1000, "s");
  sending = false;
  await prompting;
  clearInterval(sampler);
  for (const [at, what] of ["the sending daemon", "the receiving daemon", "acpmux link"].entries()) {
    report(`meanwhile ${what} grows by`, peaks[at] - before[at], "MiB", { most: 64 });
  }
  report("meanwhile a turn on the same link, median", median(waits), "ms", {
    note: `the longest ${Math.max(...waits).toFixed(0)}`,
  });
}
