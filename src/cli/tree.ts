import type { Tree } from "./framework/command.ts";
import { allow } from "./commands/turn/allow.ts";
import { apply } from "./commands/code/apply.ts";
import { diff } from "./commands/code/diff.ts";
import { importCommand } from "./commands/code/import.ts";
import { move } from "./commands/code/move.ts";
import { pull } from "./commands/code/pull.ts";
import { shell } from "./commands/code/shell.ts";
import { stage } from "./commands/code/stage.ts";
import { sync } from "./commands/code/sync.ts";
import { undo } from "./commands/code/undo.ts";
import { compare } from "./commands/compare/compare.ts";
import { conversations } from "./commands/conversations.ts";
import { exportCommand } from "./commands/export.ts";
import { login } from "./commands/login.ts";
import { mcp } from "./commands/mcp/mcp.ts";
import { native } from "./commands/native.ts";
import { preset } from "./commands/preset.ts";
import { fork } from "./commands/start/fork.ts";
import { answer } from "./commands/turn/answer.ts";
import { retry } from "./commands/turn/retry.ts";
import { attach } from "./commands/attach.ts";
import { cancel } from "./commands/turn/cancel.ts";
import { completions } from "./commands/completions.ts";
import { daemon } from "./commands/daemon/mod.ts";
import { demoAgent } from "./commands/demo_agent.ts";
import { deny } from "./commands/turn/deny.ts";
import { doctor } from "./commands/doctor/mod.ts";
import { ensure } from "./commands/start/ensure.ts";
import { harness } from "./commands/harness/mod.ts";
import { help } from "./commands/help.ts";
import { host } from "./commands/host/mod.ts";
import { info } from "./commands/info.ts";
import { kill } from "./commands/kill.ts";
import { last } from "./commands/turn/last.ts";
import { link } from "./commands/link.ts";
import { log } from "./commands/log.ts";
import { ls } from "./commands/ls.ts";
import { newCommand } from "./commands/start/new.ts";
import { pending } from "./commands/turn/pending.ts";
import { prune } from "./commands/prune.ts";
import { queue } from "./commands/turn/queue.ts";
import { rename } from "./commands/rename.ts";
import { root } from "./commands/root/mod.ts";
import { rule } from "./commands/rule/mod.ts";
import { runCommand } from "./commands/start/run.ts";
import { search } from "./commands/search.ts";
import { send } from "./commands/turn/send.ts";
import { set } from "./commands/set.ts";
import { skill } from "./commands/skill.ts";
import { sleep } from "./commands/sleep.ts";
import { stdio } from "./commands/start/stdio.ts";
import { token } from "./commands/token.ts";
import { ui } from "./commands/ui.ts";
import { web } from "./commands/web/mod.ts";
import { wait } from "./commands/turn/wait.ts";

const sections: Tree["sections"] = {
  "Start": { new: newCommand, run: runCommand, ensure, compare, fork, conversations, import: importCommand },
  "Talk": { send, attach, wait, cancel, retry, queue, native },
  "Watch": { ls, ui, web, info, last, log, search, export: exportCommand },
  "Approve": { pending, allow, deny, answer, rule },
  "Code": { diff, apply, pull, sync, undo, shell, move, stage },
  "Manage": { kill, set, rename, sleep, prune },
  "Machines": { host, root, token, daemon, doctor, link },
  "Agents": { harness, login, preset, "demo-agent": demoAgent },
  "Integrate": { stdio, mcp, skill },
  "Learn": { help, completions },
};

/** Every command. */
export const TREE: Tree = {
  sections,
  usual: ["new", "run", "send", "attach", "ls", "ui", "web", "pending", "allow", "apply", "kill", "host"],
  brief: "Keep coding agents alive as named sessions, on this machine and on others",
  commands: Object.assign({}, ...Object.values(sections)),
};
