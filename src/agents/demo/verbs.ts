/** What the demo agent does for each first word of a prompt. */
import { messageOf } from "../../protocol/failure.ts";
import { isObject } from "../../protocol/vocabulary.ts";
import { readIfPresent } from "../../system/files.ts";
import { absolute } from "../../system/paths.ts";
import { delay } from "../../system/waiting.ts";
import type { Update } from "../../transcript/updates.ts";

const STEP_MS = 100;
/** One blue pixel. */
const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPj/HwADBwIAMCbHYQAAAABJRU5ErkJggg==";

/** One turn, as a verb sees it. */
export interface Turn {
  cwd: string;
  signal: AbortSignal;
  /** What the session was given at its start, by ACP's names. */
  given: Record<string, unknown>;
  /** The earlier prompts. */
  earlier: string[];
  update(update: Update): void;
  say(text: string): void;
  /** Whether the tool call may go ahead. */
  permitted(toolCall: Update): Promise<boolean>;
  /** Asks a question. It gives undefined when the client has not offered that. */
  elicit(form: Record<string, unknown>): Promise<unknown> | undefined;
}

/** Does a verb's work. It returns false when the rest of the prompt is not what the verb takes. */
type Verb = (turn: Turn, rest: string) => Promise<void | false> | void | false;

/** Announces a tool call, and runs it if it is permitted. `run` gives the update that ends it. */
async function useTool(turn: Turn, call: Update, run: () => Promise<Update>): Promise<Update | null> {
  const toolCall = { toolCallId: crypto.randomUUID(), ...call };
  turn.update({ sessionUpdate: "tool_call", status: "pending", ...toolCall });
  let ending: Update | null = null;
  try {
    return ending = await turn.permitted(toolCall) ? await run() : null;
  } finally {
    turn.update({
      sessionUpdate: "tool_call_update",
      toolCallId: toolCall.toolCallId,
      status: "failed",
      ...ending,
    });
  }
}

/** The verbs, each with how it is typed. */
export const VERBS: Record<string, [usage: string, run: Verb]> = {
  write: ["write FILE TEXT", async (turn, rest) => {
    const [, file, text] = /^(\S+)\s*(.*)$/s.exec(rest) ?? [];
    if (file === undefined) return false;
    const [path, newText] = [absolute(file, turn.cwd), `${text || "hello"}\n`];
    try {
      const content = [{ type: "diff", path, oldText: readIfPresent(path), newText }];
      const call = { title: `Write ${path}`, kind: "edit", locations: [{ path }], content };
      const done = await useTool(
        turn,
        call,
        () => Deno.writeTextFile(path, newText).then(() => ({ status: "completed" })),
      );
      turn.say(done ? `Wrote ${path}.` : `Did not write ${path}.`);
    } catch (error) {
      turn.say(`Could not write ${path}: ${messageOf(error)}`);
    }
  }],

  count: ["count N", async ({ say, signal }, rest) => {
    const last = Number(rest.split(/\s/)[0]);
    if (!(last > 0)) return false;
    for (let n = 1; n <= last && !signal.aborted; n++) {
      say(`${n}\n`);
      await delay(STEP_MS, signal);
    }
  }],

  sleep: ["sleep S", async ({ say, signal }, rest) => {
    const [seconds = ""] = rest.split(/\s/);
    if (!(Number(seconds) > 0)) return false;
    await delay(Math.min(Number(seconds), 86_400) * 1000, signal);
    if (!signal.aborted) say(`Slept for ${seconds} s.`);
  }],

  shell: ["shell COMMAND", async (turn, command) => {
    if (command === "") return false;
    const done = await useTool(turn, { title: command, kind: "execute", rawInput: { command } }, async () => {
      const options: Deno.CommandOptions = {
        args: ["-c", `exec 2>&1\n${command}`],
        cwd: turn.cwd,
        stdin: "null",
        signal: turn.signal,
      };
      const { code, stdout } = await new Deno.Command("/bin/sh", options).output();
      const output = new TextDecoder().decode(stdout);
      return { status: code === 0 ? "completed" : "failed", rawOutput: { output, exit_code: code } };
    });
    turn.say(done ? `It ${done.status}.` : "Did not run it.");
  }],

  plan: ["plan", async ({ update, say, signal }, rest) => {
    if (rest !== "") return false;
    const steps = ["Read the code", "Make the change", "Run the tests"];
    update({ sessionUpdate: "agent_thought_chunk", content: { type: "text", text: "Three steps will do." } });
    for (let at = 0; at < steps.length && !signal.aborted; at++) {
      const statusOf = (step: number) => step < at ? "completed" : step === at ? "in_progress" : "pending";
      update({
        sessionUpdate: "plan",
        entries: steps.map((content, step) => ({ content, priority: "medium", status: statusOf(step) })),
      });
      await delay(STEP_MS, signal);
    }
    update({ sessionUpdate: "session_info_update", title: "A plan in three steps" });
    say("Only the tests are left.");
  }],

  draw: ["draw", ({ update, say }, rest) => {
    if (rest !== "") return false;
    say("Here is a pixel, with a note.");
    const note = { uri: "demo:///note.txt", mimeType: "text/plain", text: "It is blue.\n" };
    for (
      const content of [{ type: "image", mimeType: "image/png", data: PNG }, {
        type: "resource",
        resource: note,
      }]
    ) {
      update({ sessionUpdate: "agent_message_chunk", content });
    }
  }],

  ask: ["ask", async ({ elicit, say }, rest) => {
    if (rest !== "") return false;
    const colour = { type: "string", title: "Colour", enum: ["red", "green", "blue"] };
    const requestedSchema = { type: "object", properties: { colour }, required: ["colour"] };
    const answer = await elicit({ mode: "form", message: "Which colour do you like?", requestedSchema });
    if (!isObject(answer)) return say("This session takes no questions; start one with --questions.");
    say(isObject(answer.content) ? `You like ${answer.content.colour}.` : "You would not say.");
  }],

  recall: ["recall", ({ given, earlier, say }, rest) => {
    if (rest !== "") return false;
    say(`I was given: ${JSON.stringify(given)}\nYou have said: ${JSON.stringify(earlier)}`);
  }],
};
