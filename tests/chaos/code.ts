/** Sessions that get a copy of the laptop's checkout, exchange changes with it, and move between the machines. */
import assert from "node:assert/strict";
import { repository } from "../support/git.ts";
import { journalOf } from "./checks.ts";
import { DENY_RULE, DrivenSession } from "./session.ts";

/** The files to which the agent and the user each add numbered lines. */
const [AGENTS, USERS] = ["agent.txt", "user.txt"];

/** Takes one such session after another through its steps, until the round is calm. */
export async function carryCode(round) {
  const random = round.random("code");
  const homes = random.deal({ 0: 1, 1: 2, 2: 2 });
  for (let n = 0; n === 0 || !round.calm; n++) {
    const session = new DrivenSession(round, round.sites[homes.next().value], `code-${n}-x`, {
      mortal: n % 2 === 1,
    });
    const { machine } = round.laptop;
    const checkout = { cwd: await repository(machine, `work/${session.name}`), lines: [] };
    addUsersLine(checkout);
    await session.start("start --sync", { cwd: checkout.cwd, sync: true, deny: [DENY_RULE] });
    checkCopy(session, checkout);
    for (const step of random.shuffled([sync, apply, move, ...round.calm ? [] : [sync, apply, move]])) {
      await session.send(random.oneOf(["prompt", "deny rule"]), { append: AGENTS, spawn: true });
      await step(session, checkout);
      checkCopy(session, checkout);
    }
    await apply(session, checkout);
    await session.close();
    await session.purge();
  }
}

function addUsersLine({ cwd, lines }) {
  lines.push(`user#${lines.length}`);
  Deno.writeTextFileSync(`${cwd}/${USERS}`, `${lines.at(-1)}\n`, { append: true });
}

async function sync(session, checkout) {
  await session.drain();
  addUsersLine(checkout);
  await session.work("sync", () => session.call("sync", { cwd: checkout.cwd }), { long: true });
}

async function apply(session, { cwd, lines }) {
  await session.drain();
  async function attempt() {
    const { warnings } = await session.call("apply", { cwd });
    checkFiles(session, cwd, lines);
    const [again] = warnings.filter((warning) => warning.includes("run the command again"));
    if (again) throw Object.assign(new Error(again), { reason: "host.link_lost" });
  }
  await session.work("apply", attempt, { long: true });
}

/** From the laptop it moves in mid-turn, with a queue. A queue from a host would wait for a person. */
async function move(session) {
  const { round, site: source, name } = session;
  const target = session.random.oneOf(round.sites.filter((site) => site !== source));
  if (source.host) await session.drain();
  else for (let n = 0; n < 2; n++) await session.send("prompt", { append: AGENTS });
  const old = `${source.host ? `${source.host}/` : ""}${session.summary.sessionId}`;
  const find = (site) =>
    round.call("info", { session: site.host ? `${site.host}/${name}` : name }).then(
      ({ session }) => session,
      (error) => {
        if (error.reason !== "session.not_found") throw error;
      },
    );
  const unsettled = () =>
    Object.assign(new Error(`${name} is between machines`), { reason: "session.moving" });

  async function attempt() {
    const before = await find(source);
    assert.ok(before, `${name} is gone from ${source.name}`);
    if (before.moving) throw unsettled();
    if (!before.movedTo) {
      const copy = await find(target);
      assert.ok(
        !copy || copy.moving,
        `${name} takes prompts on two machines: ${JSON.stringify([before, copy])}`,
      );
      if (copy) throw unsettled();
      await session.call("move", { to: target.host ?? "local" });
    }
    const arrived = await find(target);
    assert.ok(arrived, `${name} has left ${source.name}, and is not on ${target.name}`);
    if (arrived.moving) throw unsettled();
    return arrived;
  }
  session.target = target;
  const excuses = ({ reason }) => reason === "session.moving";
  session.summary = await session.work("move", attempt, { sites: [source, target], long: true, excuses });
  Object.assign(session, { site: target, target: undefined });
  await session.purge(old, source);
  await session.drain();
}

function checkCopy(session, { lines }) {
  checkFiles(session, session.site.disk.root + session.summary.cwd, lines);
}

/** A folder must have each line that the user and the agent have added, once. */
function checkFiles(session, folder, usersLines) {
  const journal = journalOf(session);
  const written = session.prompts.filter(({ id }) => journal.get(id)?.some(({ appended }) => appended));
  // An agent may be killed between adding its line and writing that down.
  const doubtful = session.prompts.filter((prompt) =>
    prompt.end.stopReason !== "end_turn" && !written.includes(prompt)
  );
  for (const [file, expected] of [[USERS, usersLines], [AGENTS, written.map(({ id }) => id)]]) {
    const all = readLines(`${folder}/${file}`);
    const facts = `${folder}/${file} has ${JSON.stringify(all)}, and should have ${JSON.stringify(expected)}`;
    assert.equal(new Set(all).size, all.length, `file doubled: ${facts}`);
    assert.deepEqual(
      all.filter((line) => !doubtful.some(({ id }) => id === line)),
      expected,
      `file lost: ${facts}`,
    );
  }
}

function readLines(path) {
  try {
    return Deno.readTextFileSync(path).split("\n").slice(0, -1);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound) return [];
    throw error;
  }
}
