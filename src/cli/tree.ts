import type { Tree } from "./command.ts";
import { allow } from "./commands/allow.ts";
import { attach } from "./commands/attach.ts";
import { cancel } from "./commands/cancel.ts";
import { complete, completions } from "./commands/completions.ts";
import { daemon } from "./commands/daemon/mod.ts";
import { demoAgent } from "./commands/demo_agent.ts";
import { deny } from "./commands/deny.ts";
import { doctor } from "./commands/doctor.ts";
import { ensure } from "./commands/ensure.ts";
import { harness } from "./commands/harness/mod.ts";
import { help } from "./commands/help.ts";
import { host } from "./commands/host/mod.ts";
import { info } from "./commands/info.ts";
import { kill } from "./commands/kill.ts";
import { last } from "./commands/last.ts";
import { link } from "./commands/link.ts";
import { log } from "./commands/log.ts";
import { ls } from "./commands/ls.ts";
import { newCommand } from "./commands/new.ts";
import { pending } from "./commands/pending.ts";
import { prune } from "./commands/prune.ts";
import { queue } from "./commands/queue.ts";
import { rename } from "./commands/rename.ts";
import { root } from "./commands/root/mod.ts";
import { runCommand } from "./commands/run.ts";
import { search } from "./commands/search.ts";
import { send } from "./commands/send.ts";
import { set } from "./commands/set.ts";
import { skill } from "./commands/skill.ts";
import { stdio } from "./commands/stdio.ts";
import { token } from "./commands/token.ts";
import { wait } from "./commands/wait.ts";

const sections: Tree["sections"] = {
  "Start and talk": { new: newCommand, run: runCommand, ensure, send, attach, stdio },
  "Watch": { ls, info, last, log, wait, queue, search },
  "Approve": { pending, allow, deny },
  "Manage": { cancel, kill, rename, set, prune },
  "Machines": { host, root, token, daemon, harness, doctor, link, "demo-agent": demoAgent },
  "Learn": { help, skill, completions, __complete: complete },
};

/** Every command. */
export const TREE: Tree = {
  sections,
  brief: "Keep coding agents alive as named sessions, on this machine and on others",
  commands: Object.assign({}, ...Object.values(sections)),
};
