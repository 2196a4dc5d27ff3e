import { clip, inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { command } from "../framework/command.ts";
import { ago } from "../output/session_table.ts";
import { table } from "../output/table.ts";

export const conversations = command({
  brief: "List the agents' own conversations, for --resume",
  description:
    "They may have been begun in the agent's own terminal, or anywhere. A host lists those whose folder is in a root.",
  mistakenAs: ["resume", "history"],
  flags: {
    harness: {
      short: "m",
      value: "HARNESS",
      brief: "Only this agent's",
      default: "all that are installed",
      complete: "harness",
    },
    host: { value: "H", brief: "Those on a host that serves this machine as a peer", complete: "host" },
  },
  examples: [["acpmux conversations -m claude", "What Claude Code remembers"], [
    "acpmux conversations --host box",
    "All on a host",
  ]],
  async run(context, { harness, host }) {
    const shellEnv = host === undefined ? context.io.environment() : undefined;
    using _wait = context.waitingFor("the agents to list them", 5000);
    const found = await context.daemon.call("conversations", { harness, host, shellEnv });
    const rows = found.conversations.map((
      { id, harness, updatedAt, ref, cwd, title },
    ) => [id, harness, updatedAt ? ago(updatedAt) : "-", ref ?? "-", cwd, clip(title ?? "", 60)]);
    context.print(
      found,
      () => rows.length > 0 ? table([["ID", "AGENT", "ACTIVE", "SESSION", "FOLDER", "TITLE"], ...rows]) : "",
    );
    for (const { message } of found.unlisted) context.say(`acpmux: ${inertLine(message)}`);
    const where = host === undefined ? [] : ["--host", host];
    if (rows.length === 0) {
      context.say(host === undefined ? "No conversations." : `No conversations in ${host}'s roots.`);
    } else if (context.io.isTerminal("stderr")) {
      context.say(`To carry one on: ${acpmux("new", ...where, "--resume", "ID")}`);
    }
  },
});
