/** What `acpmux skill` prints. */
export const SKILL = `---
name: acpmux
description: Start, prompt and collect from other coding agents (Claude Code, Codex, Gemini CLI, opencode) as durable sessions, on this machine or on others. Use it to hand tasks out, run them in parallel, or check on agents that are running.
---

# Driving agents with acpmux

A session is \`NAME\` here and \`HOST/NAME\` on a host. It lives until it is killed. \`@\` is your own.

## The loop

\`\`\`sh
acpmux ensure tests -m codex --worktree -d --json          # start; safe to repeat
acpmux send tests --no-wait --prompt-id t1 --json 'fix the flaky test'   # send; an id runs once
acpmux wait tests --timeout 30m --json                     # wait; name several, with --all for each
acpmux last tests --json                                   # collect .reply and .stopReason
acpmux kill tests --purge --json                           # uncommitted work is kept
\`\`\`

For one answer: \`acpmux run --rm -q --timeout 10m 'PROMPT'\`. Long prompts go in \`--prompt-file\` or on stdin.
\`acpmux ls --json\`, \`acpmux host ls --json\` and \`acpmux harness ls --json\` say what there is, and
\`acpmux search --json WORDS\` which session dealt with something.

\`--attach FILE\` gives a file or an image with a prompt. \`acpmux retry S\` sends a failed turn's prompt again,
\`acpmux fork S -n NAME\` branches a conversation, and \`acpmux export S\` prints it as Markdown. A session that you
start with \`--questions\` may ask you some: \`pending --json\` has each one's \`fields\`, and
\`acpmux answer S --id ID FIELD=VALUE\` answers it.

## Many at once

Start them with \`--tag job=N\`, and \`--host auto --sync\` to use the machine with most room. \`send\`, \`cancel\`, \`kill\` and
\`set\` take \`--tag\` in place of a session, and \`acpmux wait --check --tag job=N --json\` waits for all and fails if any did:
\`bulk.failed\` has each outcome in \`data.results\`. \`acpmux compare -m A -m B --check CMD --json 'PROMPT'\` gives one task
to several agents. \`send --when-online\` keeps a prompt for a host that is down. Idle agents sleep, and wake at a prompt.

If you have the tools of the MCP server \`acpmux\`, prefer them: they work from a sandbox, where this command line fails
with \`daemon.sandboxed\`. Your user gives them with \`--orchestrate\`.

## Sending your work along

\`--sync\` gives a session its own copy of this repository as it stands, uncommitted work included, on a host too.
\`acpmux diff S --json\` shows what it changed, and \`acpmux apply S --json\` merges that into your checkout. On
\`merge.conflict\` nothing was changed: \`data.files\` names the files, and \`--markers\` writes both sides. Changes to
hooks or agents' settings take a person. \`kill --purge\` keeps such a session until its work has come back.

\`acpmux pull S\` puts its commits on a branch here instead, \`acpmux sync S\` gives it your later changes, and
\`acpmux undo S\` takes its last turn back. \`acpmux move S HOST\` hands the whole session to another machine.

## Results and errors

Always pass \`--json\` and a \`--timeout\`. An error leaves stdout empty, and the last line of stderr is
\`{"error": {"code", "message", "data": {"reason", "try"}}}\`. Branch on \`reason\`; \`acpmux help errors\` lists them.

| Exit | Meaning |
| --- | --- |
| 0 | Done |
| 1 | It failed, or the turn ended early |
| 2 | Bad usage, or refused: read \`error.data.try\` |
| 3 | Timed out; the turn goes on, so \`wait\` again |
| 4 | No such session |
| 5 | Everything that the turn asked for was denied |
| 6 | A request waits for a person, or a question for an answer |
| 130 | Interrupted |

## Starting on a host

With \`--host H\`, give \`--sync\`, a \`--cwd\` in its roots (\`acpmux root ls --host H\`) or neither, the policy \`ask\` or
\`deny-all\`, and no \`--mode\`. Anything else may be refused, and then nothing was started:

- \`error.data.try\` is the command that works. Read the message for what it changes, then run it as it is.
- If \`error.data.runOn\` is set, it has to be typed on that host. Do not run it here; give it to your user.
- If \`error.data.then\` is set, run that here afterwards. It carries your prompt. With \`thenOn\`, it is for your user
  to type on that host.

\`--fix\` does this for you where it is safe. \`acpmux help remote\` has the rules.

## You cannot approve

Only a person can allow a request: at a terminal, in \`acpmux ui\`, or on a phone that \`acpmux web\` has paired.
\`acpmux allow\` is refused to you, and there is no way round it. On
exit 6, tell your user the command in \`error.data.try\`, and \`wait\` again once they have answered. A refused \`allow\`
suggests \`acpmux deny\`: that **rejects** the request, so never run it as a retry. A session that should not ask gets
the \`--policy\` that your user has agreed to when it starts.

You may narrow: \`--deny 'Bash(git push *)'\` at a start, \`acpmux rule add deny RULE --session S\` later, and
\`acpmux deny S -m 'WHY'\` to send an agent another way. Your own deny and ask rules go to every session that you start.
\`acpmux rule check 'Bash(LINE)' --session S --json\` says what would happen to a request.`;
