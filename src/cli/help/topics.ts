import { EXIT_STATUS, REASONS } from "../../protocol/reasons.ts";
import { POLICIES, POLICY_BRIEFS } from "../../protocol/vocabulary.ts";
import type { Block } from "./layout.ts";
import type { Entry } from "./outline.ts";

const remote: Block[] = [
  "A host decides what another machine may start on it. A start that it refuses makes nothing, says why, and " +
  "prints a command that works. That command never gets you more trust than you had: it changes the start, or runs " +
  "on the host through your own ssh access.",
  {
    heading: "How a host serves this machine (acpmux host ls says which)",
    entries: [
      [
        "peer",
        "Over ssh, or with the token and the peer token. It sees every session, and you can approve from here.",
      ],
      ["remote", "With the token alone. It sees only shared sessions, and can never approve."],
    ],
  },
  {
    heading: "What a start with --host may name",
    entries: [
      [
        "--cwd",
        "A folder inside one of the host's roots (acpmux root add DIR, there). For a peer a missing one is made, and none means a scratch folder. A remote caller must name one that exists.",
      ],
      [
        "--sync, move, import",
        "Only a peer. The copy needs no root, only git on the host. See acpmux help code.",
      ],
      ["--setup", "Only a peer. Unless a person typed it, it is judged like a command of the agent's."],
      [
        "--policy",
        "ask, which is the default, or deny-all. A peer also gets those in the host's peerPolicies.",
      ],
      ["--deny, --ask", "Any. Those of this machine and of this folder go along."],
      [
        "--allow",
        "Only a person, as a peer, and no blanket rule, unless the host's peerPolicies has approve-all.",
      ],
      ["--mode", "Never. The session starts in the agent's asking mode."],
      ["--env, --mcp, --add-dir", "Never. The command that works takes them to the host, over ssh on stdin."],
      [
        "-p",
        "For a peer, the host's preset of that name. Otherwise this machine's, judged as if it were flags.",
      ],
      ["--resume, fork", "Only a peer, of a conversation whose folder is inside a root."],
      ["--worktree", "Only a peer, of a repository inside a root."],
      ["--system-prompt", "Only a peer."],
      ["--orchestrate", "Only a peer. The sessions that its agent starts are judged as that peer's."],
      [
        "-m",
        "Any agent. A remote caller gets codex, or one that is not known to ask, only if the host's remoteHarnesses lists it.",
      ],
    ],
  },
  {
    heading: "A refusal, as error.data with --json",
    entries: [
      [
        "reason",
        "remote.cwd_missing, remote.cwd_outside_roots, remote.policy_refused, remote.mode_refused, remote.field_refused or remote.harness_refused",
      ],
      ["fields", "Everything that has to change"],
      ["try", "The command that works"],
      ["runOn", "Set when that command has to be typed on the host that this names, not here"],
      [
        "then",
        "What to run afterwards, such as a prompt that could not travel: here, or on the host that thenOn names",
      ],
      ["trySync", "The same start with --sync, when the refused folder is a repository here"],
      ["steps", "The same commands as argv"],
    ],
  },
  "--fix runs the command for you. It stops where that would drop --mode under an approving policy, send a prompt " +
  "into another folder than the one you named, or need typing on the host.",
  "A phone or a browser that acpmux web has paired is a device. It approves as you do, here and on the hosts that " +
  "serve this machine as a peer, and starts sessions within a peer's limits. It cannot widen a policy, send code, " +
  "give a command or change the config. acpmux web rm cuts one off.",
  {
    heading: "Examples",
    examples: [
      ["acpmux root ls --host box", "Where sessions can start"],
      [
        "acpmux new --host box --cwd '~/work/api' --policy approve-all --fix",
        "Started through ssh, driven from here",
      ],
    ],
  },
];

const policies: Block[] = [
  "An agent runs in a mode in which it asks before it acts. The session's policy answers some of those requests, " +
  "each for that once, and the rest wait for a person. Rules come before the policy: see acpmux help rules.",
  { heading: "Narrowest first", entries: POLICIES.map((policy) => [policy, POLICY_BRIEFS[policy]]) },
  "Only a person can allow a request: at a terminal, on a device that acpmux web has paired, or in the editor that " +
  "started the session. That works here and on a host that serves this machine as a peer. A script or an agent can " +
  "deny one. Anyone can narrow a running session's policy; only a person on its own machine can widen it.",
  {
    heading: "Examples",
    examples: [
      ["acpmux new --policy approve-edits", "A session that should not ask gets its policy when it starts"],
      ["acpmux pending", "What waits, with the commands that answer it"],
      ["acpmux set review policy=deny-all", "Narrow one"],
    ],
  },
];

const rules: Block[] = [
  "A rule answers requests for every agent alike. Deny rules come first, then ask rules, allow rules and the " +
  "policy; deny-all denies whatever they say. They belong to this machine, a folder with its worktrees, a preset " +
  "or a session. Deny and ask rules travel with every start, to hosts too.",
  {
    heading: "Syntax",
    entries: [
      ["Bash(git status)", "That command"],
      ["Bash(npm run *)", "With any arguments, or none. Bash(npm run test:*) also covers test:unit"],
      [
        "Edit(src/**)",
        "Files, from the session's folder. //etc/** is from the root, and ~/notes/** from your home",
      ],
      ["Read(**/.env)", "At any depth, as a name by itself is"],
      ["WebFetch(domain:example.com)", "A site. domain:*.example.com is its subdomains"],
      ["mcp__github__create_issue", "An MCP tool. mcp__github is all of that server's"],
      ["Bash, Edit, Read, WebFetch, WebSearch", "All of that kind"],
    ],
  },
  "A command line is allowed only if every command in it is, and denied if any is, however it is spelled. What " +
  "cannot be known before it runs, such as eval, asks while a deny rule could apply.",
  "Rules see only what an agent asks, and are no sandbox: an allowed script can do anything. Where an agent acts " +
  "unasked and cannot be given a rule, rule add, rule check and the start say so.",
  {
    heading: "Examples",
    examples: [
      ["acpmux new --policy approve-all --deny 'Bash(git push *)'", "Anything but that"],
      ["acpmux rule add allow 'Bash(npm test *)' --cwd .", "For every session in this folder"],
      ["acpmux rule check 'Bash(npm test | tee log)'", "What would happen, and why"],
    ],
  },
];

const code: Block[] = [
  "--sync gives a session its own copy of this repository as it stands, here or on a host that serves you as a peer " +
  "and has git. Your own index, HEAD, stash and files are not touched.",
  {
    heading: "There and back",
    examples: [
      ["acpmux new --host box --sync -n fix -d 'make the tests pass'", "Send the work in hand"],
      ["acpmux diff box/fix", "See what the agent has changed"],
      ["acpmux apply box/fix", "Merge that into your files, uncommitted"],
      ["acpmux pull box/fix", "Or put its commits on a branch"],
      ["acpmux sync box/fix", "Give it your later changes"],
      ["acpmux undo box/fix", "Take back its last turn"],
      ["acpmux move box/fix local", "Carry on here, with the same conversation"],
    ],
  },
  "Ignored files stay behind. --copy .env sends one, and --setup 'npm ci' makes the rest there. A session whose work " +
  "has not come back is closed instead of purged, until kill --purge --discard.",
  "What comes from a host or an archive grants nothing, and its hooks do not run. Nor do those in files that a " +
  "script has sent to a host, unless its peerPolicies has approve-all. apply takes a person to change hooks or settings.",
];

const many: Block[] = [
  "An idle agent falls asleep after sleepAfter in the config, and its next prompt wakes it, so a session that waits " +
  "costs almost no memory.",
  {
    heading: "Starting",
    examples: [
      [
        "acpmux compare -m claude -m codex --check 'npm test' 'fix the parser'",
        "Give one task to several agents",
      ],
      ["acpmux new --host auto --sync --tag job=42 -d 'port the lexer'", "Use the machine with most room"],
      [
        "acpmux new --orchestrate --allow mcp__acpmux 'split the work in three'",
        "Let an agent start and direct others",
      ],
    ],
  },
  {
    heading: "Directing",
    examples: [
      ["acpmux ui", "See them all, and answer those that need you"],
      [
        "acpmux send --tag job=42 --no-wait 'rebase on main'",
        "Reach a whole job; cancel, kill and set take --tag too",
      ],
      ["acpmux wait --check --tag job=42", "Wait for all of it, and fail if any part did"],
      ["acpmux send box/api --when-online 'run the tests'", "Keep a prompt for a host that is down"],
      ["acpmux kill lead --tree", "End a session and those that its agent started"],
    ],
  },
];

const errors: Block[] = [
  'An error goes to stderr as "acpmux: CODE: MESSAGE", with a command that helps where there is one. With --json, ' +
  'stdout is empty and stderr has {"error": {"code", "message", "data": {"reason", "try"}}}. Branch on the reason, ' +
  "never on the message.",
  ...Object.entries(EXIT_STATUS).map(([code, status]) => ({
    heading: `${code}, exit status ${status}`,
    entries: Object.entries(REASONS).flatMap(([reason, [own, meaning]]): Entry[] =>
      own === code ? [[reason, meaning]] : []
    ),
  })),
];

/** Every key of the config file. */
const CONFIG_KEYS: Entry[] = [
  ["defaultHarness", "The agent when -m names none (default: the first installed)"],
  ["permissionPolicy", "The policy of a local start that names none (default: ask)"],
  ["sleepAfter", 'How long an agent is idle before it falls asleep, or "off" (default: "30m")'],
  ["familyLimits", 'How far a family may grow through acpmux mcp (default: {"depth": 3, "sessions": 32})'],
  ["rules", 'The rules of this machine: {"allow": [...], "ask": [...], "deny": [...]}; acpmux rule edits it'],
  ["folderRules", 'Such rules by folder: {"~/src/api": {"allow": [...]}}; acpmux rule edits it with --cwd'],
  [
    "harnesses",
    'Agents by name: {"argv": [...], "env": {...}, "askingModes": [...]}. The first asking mode is the start mode; [] says that it has no modes and always asks. "login" and "native" are the argv for those commands, with {id} for the conversation. An entry named like a built-in one overrides only the fields that it gives.',
  ],
  [
    "presets",
    "Start options by name, for -p: description, harness, model, effort, policy, rules, tags, env, mcpServers, additionalDirectories, systemPrompt, questions, copy and setup",
  ],
  ["webRoots", "The folders in which other machines may start sessions; acpmux root edits it"],
  ["peerPolicies", 'The policies that a peer may start with (default: ["ask", "deny-all"])'],
  ["remoteHarnesses", "Agents that a remote caller may start although they do not always ask"],
  [
    "websocket",
    'The listener: {"listen": "HOST:PORT", "allowedHosts": [...], "tls": {"cert", "key"}, "allowInsecureNetwork"}; acpmux daemon listen edits it',
  ],
  [
    "web",
    'The page: {"listen": "HOST:PORT", "url", "tls": {"cert", "key"}, "allowInsecureNetwork"}; acpmux web edits it',
  ],
  ["peers", 'The hosts by name: {"url", "ca", "home"}; acpmux host edits it'],
  [
    "notifyCommand",
    "The argv to run when a session on any host needs approval or an answer, finishes or crashes. ACPMUX_EVENT, ACPMUX_REF and ACPMUX_MESSAGE are in its environment.",
  ],
];

const config: Block[] = [
  "The file is config.json in ACPMUX_HOME (~/.acpmux), and is optional. It may have comments and trailing commas. " +
  "An edit applies without a restart. While the file is wrong, the daemon keeps its last good config, and no " +
  "command overwrites it.",
  { heading: "Keys", entries: CONFIG_KEYS },
  { heading: "Examples", examples: [["acpmux doctor", "Is it in force?"]] },
];

/** What `acpmux help` explains besides the commands. */
export const TOPICS: Record<string, { brief: string; blocks: Block[] }> = {
  remote: { brief: "What a host accepts from another machine", blocks: remote },
  policies: { brief: "What is approved without asking, and who can approve", blocks: policies },
  rules: { brief: "Allowing, asking about and denying single commands, files and tools", blocks: rules },
  code: { brief: "Sending the work in hand to a session, and getting the result back", blocks: code },
  many: { brief: "Comparing, placing and directing many agents", blocks: many },
  errors: { brief: "Every reason, by exit status", blocks: errors },
  config: { brief: "The keys of config.json", blocks: config },
};
