/** Compares what a session was sent with its transcript, and with its agent's own journal. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";

/** How a turn may fail after each kind of harm. */
const MAY_FAIL_WITH = {
  agent: ["agent.crashed"],
  keeper: ["agent.crashed", "agent.output_lost"],
  disk: ["agent.crashed", "agent.output_lost"],
};

/** All that a session's agents have written down, by prompt. */
export function journalOf({ round, name }) {
  const path = `${round.journals}/${name}`;
  const lines = existsSync(path) ? Deno.readTextFileSync(path).split("\n").slice(0, -1) : [];
  // A line may begin with half a note, whose agent was killed as it wrote that, and so before it acted.
  return Map.groupBy(lines.map((line) => JSON.parse(line.slice(line.lastIndexOf('{"id":')))), ({ id }) => id);
}

/** Checks what the agents have got so far, so that a failure is named for its cause and not for what follows from it. */
function checkJournal(session) {
  const journal = journalOf(session);
  for (const prompt of session.prompts) checkAgent(prompt, journal.get(prompt.id) ?? [], false);
}

/** Fails unless the request that waits is one that its prompt leads to, and has not been answered. */
export function checkRequest(session, prompt, promptId) {
  if (prompt?.answer && !prompt.byRule && !prompt.answered) return;
  checkJournal(session);
  assert.ok(!prompt?.answered, `answer lost: the request of ${promptId} waits again`);
  assert.fail(`${session.ref} waits for an answer that ${promptId} does not need`);
}

/** Fails if the session is `stuck` with a prompt unfinished, and says what it waits for. */
export function checkProgress(session, stuck) {
  const [prompt] = session.unfinished;
  if (!prompt || !stuck) return;
  checkJournal(session);
  const [notes, state] = [journalOf(session).get(prompt.id) ?? [], `\n${JSON.stringify(session.summary)}`];
  assert.ok(
    notes.length > 0,
    `prompt lost: ${prompt.id} was acknowledged and never reached its agent. ${state}`,
  );
  const unheard = prompt.answered && !notes.some(({ answer }) => answer);
  assert.ok(
    !unheard,
    `answer lost: that to ${prompt.id} was acknowledged and never reached its agent. ${state}`,
  );
  assert.fail(`the turn of ${prompt.id} does not end. ${state}`);
}

/** Checks a closed session, whose whole transcript is `stored`. */
export function checkSession(session, stored) {
  const { ref, prompts, events, harms, round } = session;
  const [journal, turns] = [journalOf(session), Map.groupBy(stored, ({ promptId }) => promptId)];
  checkJournal(session);
  let healthyAt = -Infinity;
  for (const prompt of prompts) {
    const { id, end, sentAt, endedAt } = prompt;
    const whole = end.stopReason === "end_turn";
    checkAgent(prompt, journal.get(id) ?? [], whole);
    checkTurn(prompt, turns.get(id), whole);
    if (whole) {
      healthyAt = sentAt;
      continue;
    }
    const reason = end.error?.data.reason;
    const harm = harms.findLast(({ kind, at }) =>
      at > healthyAt && at < endedAt && MAY_FAIL_WITH[kind].includes(reason)
    );
    assert.ok(harm, `no fault accounts for the end of ${id}: ${JSON.stringify(end)}`);
    round.tally.note(`turns that failed with ${reason}`);
  }
  const ran = [...journal.keys()];
  assert.deepEqual(
    ran,
    prompts.map(({ id }) => id).filter((id) => journal.has(id)),
    `${ref} ran out of order`,
  );
  assert.ok(stored.every(({ seq }, index) => seq === index + 1), `the transcript of ${ref} has a gap`);
  assert.deepEqual(events, stored.slice(0, events.length), `the follower of ${ref} saw what is not stored`);
}

/** What the agent got. Of a turn that is not `whole` it may have got less, and never more. */
function checkAgent({ id, files, answer, byRule, offered }, notes, whole) {
  const [runs, answers] = [notes.filter((note) => note.files), notes.filter((note) => note.answer)];
  assert.ok(runs.length <= 1, `prompt doubled: its agent got ${id} ${runs.length} times`);
  assert.ok(runs.length === 1 || !whole, `prompt lost: ${id} ended well, and never reached its agent`);
  for (const { files: got } of runs) {
    assert.ok(got.length <= files.length, `file doubled: ${id} came with ${got.length} files`);
    assert.ok(files.every((text, n) => got[n] === text), `file lost: ${id} came without its whole file`);
  }
  const mayAllow = answer === "allowed" && (byRule || offered);
  for (const got of answers.filter(({ answer }) => ["allowed", "always"].includes(answer))) {
    assert.ok(mayAllow && !got.unasked && got.answer === answer, `allowed unasked: ${JSON.stringify(got)}`);
  }
  assert.ok(answers.length <= 1, `answer doubled: the agent of ${id} got ${JSON.stringify(answers)}`);
  if (whole) assert.equal(answers[0]?.answer, answer, `answer lost: ${id} got ${JSON.stringify(answers)}`);
}

/** What the transcript has of a turn. */
function checkTurn({ id, plan, answer, answered, byRule }, events, whole) {
  const ofType = (wanted) => events.filter(({ type }) => type === wanted);
  for (const type of ["prompt", "turn_end"]) {
    assert.equal(
      ofType(type).length,
      1,
      `prompt doubled or lost: ${id} has ${ofType(type).length} ${type} events`,
    );
  }
  const answers = ofType("answer");
  assert.ok(answers.length <= 1, `answer doubled: ${id} has ${JSON.stringify(answers)}`);
  if (answered || answer && whole) {
    const [{ answer: stored, values, by } = {}] = answers;
    assert.deepEqual(
      [values?.word ?? stored, by === "rule"],
      [answer, !!byRule],
      `answer lost: ${id} has ${stored} by ${by}`,
    );
  }
  const words = [id, ...Array(plan.chunks).keys(), ...answer ? [answer] : [], "done"];
  const [reply, said] = [
    `${words.join(" ")} `,
    events.map(({ update }) => update?.content?.text ?? "").join(""),
  ];
  assert.ok(
    whole ? said === reply : reply.startsWith(said),
    `the reply to ${id} is "${said}", not "${reply}"`,
  );
}
