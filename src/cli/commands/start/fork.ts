import { splitRef } from "../../../protocol/vocabulary.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { command } from "../../framework/command.ts";
import { SESSION } from "../../framework/values.ts";
import { FIX_FLAG, NAME_FLAG, START_FLAGS, startFrom } from "./start_flags.ts";
import { startSession } from "./start_session.ts";

const { harness, effort, policy, allow, ask, deny, questions, share, tag } = START_FLAGS;
const inherited = { default: "the session's" };

export const fork = command({
  brief: "Start a session that branches from another's conversation",
  description:
    "It runs on the same machine, with the same settings unless flags change them, and in the same folder unless " +
    "acpmux made that: then it gets its own copy of the files. Another " +
    "agent, or one that cannot fork, is handed a summary of the transcript instead, and the transcript says so.",
  mistakenAs: ["branch", "clone"],
  args: [SESSION],
  flags: {
    name: NAME_FLAG,
    harness: { ...harness, ...inherited },
    effort: { ...effort, ...inherited },
    policy: { ...policy, ...inherited },
    allow,
    ask,
    deny,
    questions: { ...questions, ...inherited },
    share,
    tag,
    fix: FIX_FLAG,
  },
  usual: ["name", "harness", "policy"],
  examples: [
    ["acpmux fork review -n other-way", "Try something else from here"],
    ["acpmux fork box/api -m codex", "Hand the work to another agent"],
  ],
  async run(context, flags, [ref]) {
    const { host, name: source } = splitRef(context.session(ref));
    const unset = { env: [], mcp: [], copy: [], "add-dir": [] } as unknown as Parameters<typeof startFrom>[1];
    const { cwd: _cwd, ...start } = await startFrom(context, { ...unset, ...flags, host: host ?? undefined });
    const session = await startSession(context, {
      start: { ...start, fork: source },
      command: { verb: "new" },
      fix: flags.fix,
    });
    context.print(session, () => session.ref);
    if (context.io.isTerminal("stderr")) context.say(inertLine(`Next: ${acpmux("attach", session.ref)}`));
  },
});
