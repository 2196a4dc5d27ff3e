import { ago } from "../../client/progress.ts";
import { inertLine } from "../../system/inert_text.ts";
import { acpmux } from "../../system/shell_words.ts";
import { command } from "../framework/command.ts";
import type { Conversation } from "../../protocol/machine_shapes.ts";
import type { Io } from "../framework/io.ts";
import { table } from "../output/table.ts";
import { fit, fitEnd } from "../output/text_width.ts";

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
    context.print(found, () => conversationTable(found.conversations, context.io));
    for (const { message } of found.unlisted) context.say(`acpmux: ${inertLine(message)}`);
    const where = host === undefined ? [] : ["--host", host];
    if (found.conversations.length === 0) {
      context.say(host === undefined ? "No conversations." : `No conversations in ${host}'s roots.`);
    } else if (context.io.isTerminal("stderr")) {
      context.say(`To carry one on: ${acpmux("new", ...where, "--resume", "ID")}`);
    }
  },
});

/** An id leaves little of a terminal's line, so there the title and the folder have a second one. */
function conversationTable(list: Conversation[], io: Io): string {
  if (list.length === 0) return "";
  const rows = [
    ["ID", "AGENT", "ACTIVE", "SESSION", "FOLDER", "TITLE"],
    ...list.map((
      { id, harness, updatedAt, ref, cwd, title },
    ) => [id, harness, updatedAt ? ago(updatedAt) : "-", ref ?? "-", cwd, title ?? ""]),
  ];
  if (!io.isTerminal("stdout")) return table(rows);
  const { columns } = io.size();
  return table(rows.map((row) => row.slice(0, 4))).split("\n").map((line, index) => {
    const { title, cwd } = list[index - 1] ?? {};
    if (cwd === undefined) return line;
    const [named, folder] = [
      inertLine(title || "(no title)"),
      fitEnd(inertLine(cwd), Math.floor(columns * 0.4)),
    ];
    return `${line}\n  ${fit(named, Math.ceil(columns * 0.6) - 6)} in ${folder}`;
  }).join("\n");
}
