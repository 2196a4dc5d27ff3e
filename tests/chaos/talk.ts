/** Sessions that queue prompts, ask, take files and sleep. */
import assert from "node:assert/strict";
import { until } from "../support/until.ts";
import { ALLOW_RULE, DENY_RULE, DrivenSession } from "./session.ts";
import { namesIn } from "./site.ts";

const MAX_QUEUED = 2;
/** The work that the first release knows. */
const RELEASED_WORK = { "prompt": 1, "request allowed": 1, "request denied": 1 };
const WORK = { ...RELEASED_WORK, "allow rule": 1, "deny rule": 1, "question": 2, "attachment": 2 };

/** Starts, drives, checks and purges one session after another on a site, until the round is calm. */
export async function talk(round, site, { mortal, followed }) {
  const isReleased = () => site.released || round.laptop.released;
  for (let n = 0, whole = false; !round.calm || !whole; n++) {
    const session = new DrivenSession(round, site, `${site.name}-${mortal ? "mortal" : "talk"}-${n}-x`, {
      mortal,
    });
    whole = !isReleased();
    const cwd = site.machine.mkdir(`work/${session.name}`);
    await session.start("start", {
      cwd,
      ...whole && { questions: true, allow: [ALLOW_RULE], deny: [DENY_RULE] },
    });
    const follower = followed && whole && round.laptop.machine.spawn(["log", "-f", "--json", session.ref]);
    const kinds = session.random.deal(whole ? { ...WORK, "when-online": site.host ? 2 : 0 } : RELEASED_WORK);
    for (
      let batch = 0;
      batch === 0 || !round.calm && (follower || !whole ? whole || isReleased() : batch < 3);
      batch++
    ) {
      for (let sent = 0; sent < 11; sent++) {
        while (session.unfinished.length >= MAX_QUEUED) await session.follow();
        await session.send(kinds.next().value);
      }
      if (whole) await sleepAndWake(session);
    }
    if (whole && site.host) await awaitEmptyOutbox(session);
    const stored = await session.close();
    checkCopies(session, cwd);
    if (follower) {
      const { stdout, stderr } = await follower.done();
      assert.equal(
        stdout,
        stored.map((event) => `${JSON.stringify(event)}\n`).join(""),
        `log -f differs: ${stderr}`,
      );
    }
    await session.purge();
    await until(() => namesIn(cwd).length === 0, round.patience).catch(() =>
      assert.fail(`folder left: in ${cwd}`)
    );
  }
}

/** Every other time it is left asleep, for the next prompt to wake. */
async function sleepAndWake(session) {
  await session.drain();
  const excuses = ({ reason }) => reason === "session.stays_awake";
  await session.work("sleep", () => session.call("sleep"), { excuses });
  if (session.prompts.length % 2 === 1) await session.work("wake", () => session.call("wake"));
}

/** A prompt that has run may still wait to be struck off, and would be refused once its session is gone. */
async function awaitEmptyOutbox(session) {
  const { round, ref } = session;
  await session.drain();
  const waiting = async () => (await round.persist([], () => session.call("outbox"))).prompts;
  await until(async () => (await waiting()).length === 0, round.patience)
    .catch(async () =>
      assert.fail(`prompts for ${ref} stay in the outbox: ${JSON.stringify(await waiting())}`)
    );
}

/** The session's folder must have one copy of each attached file. */
function checkCopies({ prompts, ref }, cwd) {
  const copies = namesIn(cwd).flatMap((folder) =>
    namesIn(`${cwd}/${folder}`).filter((name) => !name.startsWith(".")).map((name) =>
      `${cwd}/${folder}/${name}`
    )
  );
  const [found, sent] = [
    copies.map((path) => Deno.readTextFileSync(path)),
    prompts.flatMap(({ files }) => files),
  ];
  assert.ok(sent.every((text) => found.includes(text)), `file lost: ${ref} has only ${copies}`);
  assert.equal(
    found.length,
    sent.length,
    `file doubled: ${ref} was sent ${sent.length} files, and has ${copies}`,
  );
}
