/** Deliberate defects. Each has edits for `patchSource`, and the failure with which a round must catch it. */

/** Each defect shows only now and then, as a real one would. */
const SOMETIMES = "Math.random() < 0.3";

export const DEFECTS = {
  "lost-prompt": {
    caughtAs: /^prompt lost/,
    // A queued prompt is acknowledged, and not stored.
    edits: [[
      "src/daemon/methods/session.ts",
      /const repeated = await submit\(/,
      `if (session.summary.queued > 0 && ${SOMETIMES}) {
        return { session: session.summary, promptId, turnId: promptId, since: 0, repeated: false };
      }\n`,
    ]],
  },
  "doubled-prompt": {
    caughtAs: /^prompt doubled/,
    // The keeper no longer drops what a new daemon sends again.
    edits: [["src/agents/keeper.ts", /\|\| continue; _last=/, `|| case $_m in *'"result"'*) false;; esac `]],
  },
  "lost-answer": {
    caughtAs: /^answer lost/,
    // An answer is in the transcript, and is never sent to the agent.
    edits: [[
      "src/sessions/waiting.ts",
      /if \(waiting\.type === "permission" && waiting\.setup\) answerSetup/,
      `if (by === "editor" && ${SOMETIMES}) return;\n`,
    ]],
  },
  "doubled-answer": {
    caughtAs: /^answer doubled/,
    edits: [[
      "src/sessions/waiting.ts",
      /if \(waiting\.type === "permission" && waiting\.setup\) answerSetup/,
      `if (${SOMETIMES}) change.respond(waiting.call, { result: resultFor(waiting, given) });\n`,
    ]],
  },
  "lost-attachment": {
    caughtAs: /^file lost/,
    // The copy is removed although its prompt has been stored.
    edits: [["src/daemon/methods/session.ts", /attached\?\.keep\(\)/, `if (!(${SOMETIMES})) `]],
  },
  "doubled-attachment": {
    caughtAs: /^file doubled/,
    edits: [[
      "src/daemon/attachments.ts",
      /const literal = /,
      `if (${SOMETIMES}) await copyIntoFolder(session, file.name, await file.read(), copies);\n`,
    ]],
  },
  "lost-apply": {
    caughtAs: /^file lost/,
    // apply says that the work has come back, and writes nothing.
    edits: [[
      "src/daemon/code/receiving.ts",
      /for \(const \{ repo, from, to \} of writes\)/,
      "writes.length = 0;\n",
    ]],
  },
  "doubled-apply": {
    caughtAs: /^file doubled/,
    // What apply has brought is added to the file a second time.
    edits: [[
      "src/daemon/code/receiving.ts",
      /return \{ files, conflicts, settings, absent/,
      `for (const { path } of files) {
        Deno.writeFileSync(top.top + "/" + path, Deno.readFileSync(top.top + "/" + path), { append: true });
      }\n`,
    ]],
  },
  "allowed-by-policy": {
    caughtAs: /^allowed unasked/,
    edits: [[
      "src/sessions/permissions.ts",
      /const ruled = rule === null/,
      `if (${SOMETIMES}) return { answer: "allowed", optionId: optionOf(request, "allow_once") };\n`,
    ]],
  },
  "allowed-after-restart": {
    caughtAs: /^allowed unasked/,
    // An agent that is restarted is left in the mode that does not ask.
    edits: [[
      "src/sessions/agent_connection.ts",
      /const call = Promise\.withResolvers/,
      `if (method === "session/set_mode" && this.session.state.lastTurn) return {};\n`,
    ]],
  },
  "process-left": {
    caughtAs: /^process left/,
    // What an agent has started in the background is not ended with it.
    edits: [["src/agents/end_agent.ts", /pid !== Deno\.pid\)/, `processInfo(pid)?.name !== "sleep" && `], [
      "src/agents/end_agent.ts",
      /type ProcessInfo, /,
      "processInfo, ",
    ]],
  },
  "folder-left": {
    caughtAs: /^folder left/,
    // A purge says that the session's copy has gone, and leaves it.
    edits: [["src/workspace/own_folder.ts", /using removal = /, "if (spec.copy) return null;\n"]],
  },
};
