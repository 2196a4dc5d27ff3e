/**
 * Configures `scripted_agent.ts`, whose header lists its prompt words and flags.
 *
 *     const journal = box.path("journal");
 *     box.writeConfig({ harnesses: { scripted: scripted({ journal, steering: true }) } });
 *     assert.deepEqual(promptsIn(journal), ["say hi"]);
 */
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";

const inRepository = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url));

/** A `harnesses` entry that runs the scripted agent with these flags. */
export function scripted(flags = {}) {
  const agent = inRepository("tests/support/scripted_agent.ts");
  return {
    argv: [Deno.execPath(), "run", "-A", "--quiet", "--no-config", agent, JSON.stringify(flags)],
    // One transpile cache for all machines, no update check, and no `node` added to the agent's PATH.
    env: {
      DENO_DIR: inRepository(".cache/scripted"),
      DENO_NO_UPDATE_CHECK: "1",
      DENO_DISABLE_NODE_SHIM: "1",
    },
    askingModes: flags.modes === false ? [] : ["normal", "plan"],
  };
}

/** The same, started by a shell once that has run `script`. */
export function scriptedAfter(script, flags) {
  const { argv, ...entry } = scripted(flags);
  return { ...entry, argv: ["/bin/sh", "-c", `${script}; exec "$@"`, "sh", ...argv] };
}

/** Every message that the agents with this journal have received, each with the agent's `pid`. */
export function readJournal(path) {
  if (!existsSync(path)) return [];
  return Deno.readTextFileSync(path).split("\n").slice(0, -1).map((line) => JSON.parse(line));
}

/** The text of every prompt in a journal, in order. */
export function promptsIn(path) {
  const prompts = readJournal(path).filter((message) => message.method === "session/prompt");
  return prompts.map(({ params }) => params.prompt.map((block) => block.text ?? "").join(""));
}

/** The whole reply to `stream COUNT BYTES`. */
export function streamed(count, bytes = 10) {
  return Array.from({ length: count }, (_, index) => `${index} `.padStart(bytes, ".")).join("");
}

/** The step that asks a question with these fields. */
export function question(properties, more = {}) {
  const required = Object.keys(properties).slice(0, 1);
  return `question ${JSON.stringify({ requestedSchema: { type: "object", properties, required }, ...more })}`;
}

/** The step that sends a session update. */
export function update(sessionUpdate, fields) {
  return `update ${JSON.stringify({ sessionUpdate, ...fields })}`;
}

/** The parameters of the latest call of a method in a journal. */
export function latestCall(path, method) {
  return readJournal(path).findLast((message) => message.method === method)?.params;
}
