/** What must hold after any input. */
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { REASONS } from "../../../src/protocol/reasons.ts";
import { LISTING } from "../../support/code.ts";
import { sh } from "../../support/git.ts";

export const show = (value) => JSON.stringify(value)?.replace(/(.{1,12}?)\1{20,}/gs, "$1…").slice(0, 3000);

/** Asserts that a JSON-RPC error, if there is one, has a reason that a caller can act on. Returns that, or "ok". */
export function reasonOf(error, input) {
  if (!error) return "ok";
  const reason = error.data?.reason;
  assert.ok(Object.hasOwn(REASONS, reason) && reason !== "internal", `${show(error)}\nfor ${show(input)}`);
  return reason;
}

/** Counts outcomes, so that a test can assert that its inputs got as far as it means them to. */
export class Tally extends Map {
  add(outcome) {
    this.set(outcome, (this.get(outcome) ?? 0) + 1);
    return outcome;
  }

  assertReached(...outcomes) {
    const counts = JSON.stringify(Object.fromEntries([...this].sort()));
    if (Deno.env.get("TALLY")) console.log(counts);
    assert.deepEqual(outcomes.filter((outcome) => !this.has(outcome)), [], `never reached, in ${counts}`);
  }
}

/** Starts a machine's daemon. The function that it returns asserts that the same one runs, and has logged no fault. */
export async function watchDaemon(machine) {
  const { pid } = await machine.json(["daemon", "start"]);
  return async () => {
    assert.equal((await machine.json(["daemon", "status"])).pid, pid);
    const log = Deno.readTextFileSync(`${machine.acpmuxHome}/daemon.log`);
    assert.equal(/.*(unexpected:|TypeError|RangeError|SyntaxError|\n +at ).*/.exec(log)?.[0], undefined);
  };
}

/** Every file below a folder, with its hash. */
export const filesIn = (machine, folder) => sh(machine, folder, LISTING);

/** The names in a folder, which may be missing. */
export function namesIn(folder) {
  return existsSync(folder) ? [...Deno.readDirSync(folder)].map(({ name }) => name).sort() : [];
}
