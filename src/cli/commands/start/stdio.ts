import { command } from "../../framework/command.ts";
import { START_FLAGS } from "./start_flags.ts";

export const stdio = command({
  brief: "Be an ACP agent on stdin and stdout, for an editor",
  description:
    "Each thread in the editor is a durable session, which outlives the editor and shows in ls. The editor " +
    "may allow the requests of sessions that were started this way. With --host, the editor's folder and MCP servers " +
    "stay here: name the host's folder with --cwd.",
  flags: {
    ...START_FLAGS,
    resume: { ...START_FLAGS.resume, hidden: true },
    cwd: { ...START_FLAGS.cwd, default: "the editor's; on a host, a scratch folder" },
  },
  usual: ["harness", "host", "cwd", "policy"],
  examples: [
    ["acpmux stdio -m claude", "The agent command for an editor's settings"],
    ["acpmux stdio --host box -m codex --cwd '~/work/api'", "Edit here, run there"],
  ],
  run: async (context, flags) => await (await import("./serve_editor.ts")).serveEditor(context, flags),
});
