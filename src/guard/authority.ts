/**
 * Who may do what. This is the only module that tells one kind of caller from another: all other code asks `may`.
 * It is pure, and the tables in `docs/remote-rules.md` are generated from it.
 */
import type { Permission } from "../protocol/permissions.ts";
import type { CallerClass, Human } from "../protocol/vocabulary.ts";

/** The kinds of caller. One that is added here may do nothing until the rules below list it. */
export const ROLES = {
  person: {
    servedAs: "local",
    human: "person",
    proof:
      "A local caller whose stdin is a terminal, whose process has a controlling terminal, and that is not " +
      "inside an agent",
  },
  editor: {
    servedAs: "local",
    human: "editor",
    proof:
      "A local caller that is not inside an agent, and says that it is an [editor](editors.md#who-approves)",
  },
  local: { servedAs: "local", proof: "The owner-only unix socket" },
  peer: { servedAs: "peer", proof: "`acpmux link` over ssh, or the token and the peer token" },
  remote: { servedAs: "remote", proof: "The token alone" },
  device: {
    servedAs: "peer",
    proof: "A signature by the key of a browser that is paired with [the page](web.md)",
  },
} as const satisfies Record<string, { servedAs: CallerClass; human?: Human; proof: string }>;
export type Role = keyof typeof ROLES;

/** Who is at the other end of a connection. It is made once, from the transport and its proof. */
export interface Principal {
  readonly role: Role;
  /** What the caller is told that it is, and what a session records of who started it. */
  readonly servedAs: CallerClass;
  /** Set for a person or an editor that this daemon has confirmed. */
  readonly human?: Human;
  /** How a transcript names it. */
  readonly name: string;
  /** The process of a caller on the unix socket, where the system tells. */
  readonly pid: number | null;
  /** The id of a paired device. */
  readonly device?: string;
}

/** The principal for a caller that has proved a role. */
export function principalFor(role: Role, pid: number | null = null): Principal {
  const { servedAs, human }: Pick<Principal, "servedAs" | "human"> = ROLES[role];
  return { role, servedAs, human, name: human ?? servedAs, pid };
}

/** The principal for a paired device. */
export function principalOfDevice(device: string): Principal {
  return { ...principalFor("device"), name: "device", device };
}

/** A grant that depends on the request. `text` is how the manual words it. */
interface Condition<Facts> {
  text: string;
  holds(facts: Facts): boolean;
}

/** An action, and the roles that may take it. A role that is not listed may not. */
export interface Rule<Facts> {
  action: string;
  grants: { [R in Role]?: true | Condition<Facts> };
}

function rule<Facts = void>(action: string, grants: Rule<Facts>["grants"]): Rule<Facts> {
  return { action, grants };
}

function when<Facts>(text: string, holds: (facts: Facts) => boolean): Condition<Facts> {
  return { text, holds };
}

const LOCAL = { person: true, editor: true, local: true } as const;
const OWNER = { ...LOCAL, peer: true } as const;
const OWNER_OR_DEVICE = { ...OWNER, device: true } as const;
const ANYONE = { ...OWNER_OR_DEVICE, remote: true } as const;

const ifListed = when<{ policy: string; peerPolicies: string[] }>(
  "if `peerPolicies` lists it",
  ({ policy, peerPolicies }) => peerPolicies.includes(policy),
);

const inEditorSession = when<{ byEditor: boolean }>("if an editor started it", ({ byEditor }) => byEditor);

/** The access table. */
export const RULES = {
  start: rule("Start with `ask` or `deny-all`", ANYONE),
  approvingPolicy: rule<{ policy: string; peerPolicies: string[] }>("Start with an `approve-` policy", {
    ...LOCAL,
    peer: ifListed,
    device: ifListed,
  }),
  startAllowing: rule<{ relay?: Human; peerPolicies: string[] }>("Start with allow rules", {
    ...LOCAL,
    peer: when(
      "if it relays a person; blanket ones, or any for a script, if `peerPolicies` has `approve-all`",
      ({ relay, peerPolicies }) => relay === "person" || peerPolicies.includes("approve-all"),
    ),
  }),
  allowRulesApply: rule("Have allow rules apply in the sessions that it starts", OWNER_OR_DEVICE),
  defaultPolicy: rule("Get the config's policy when none is named, instead of `ask`", LOCAL),
  nameMode: rule("Name a mode at the start", { person: true, editor: true }),
  localOptions: rule("Give a start option that is not opened to other machines", LOCAL),
  share: rule("Ask for a new session to be shared", { ...LOCAL, remote: true }),
  alwaysShared: rule("Have every session that it starts shared", { remote: true }),
  worktree: rule("Start in a new worktree", OWNER_OR_DEVICE),
  changes: rule("Read a session's changes, and undo them", OWNER_OR_DEVICE),
  code: rule(
    "Send code, give a setup command, list a session's files, discard work, hand a session over",
    OWNER,
  ),
  checkout: rule("Send from a checkout of this machine, or write into one; move, export and import", LOCAL),
  trustedFiles: rule<{ relay?: Human; peerPolicies: string[] }>(
    "Have the agent load the hooks and settings in files that it sent",
    {
      ...LOCAL,
      peer: when(
        "if it relays a person, or `peerPolicies` has `approve-all`",
        ({ relay, peerPolicies }) => relay === "person" || peerPolicies.includes("approve-all"),
      ),
    },
  ),
  approveSetup: rule<{ relay?: Human }>("Approve a setup command by typing it", {
    person: true,
    peer: when("if it relays a person", ({ relay }) => relay === "person"),
  }),
  applySettings: rule("Apply changes to hooks and agents' settings", { person: true }),
  releaseQueue: rule<{ relay?: Human }>("Run the prompts that came from a host or an archive", {
    person: true,
    peer: when("if it relays a person", ({ relay }) => relay === "person"),
  }),
  anyFolder: rule("Use a folder or a repository outside the roots", LOCAL),
  sessionFolder: rule("Start in a folder of this machine that has a session", { ...LOCAL, device: true }),
  scratchFolder: rule("Start in a new scratch folder", OWNER_OR_DEVICE),
  makeFolder: rule("Have a missing folder made in a root", { peer: true, device: true }),
  unguardedHarness: rule<{ harness: string; remoteHarnesses: string[] }>(
    "Start `codex`, or an agent with no `askingModes`",
    {
      ...OWNER_OR_DEVICE,
      remote: when("if `remoteHarnesses` lists it", (facts) => facts.remoteHarnesses.includes(facts.harness)),
    },
  ),
  projectSettings: rule("Have the agent load its folder's own settings", OWNER_OR_DEVICE),
  systemPrompt: rule("Add to an agent's system prompt", OWNER),
  orchestrate: rule("Give an agent the tools of `acpmux mcp`", OWNER),
  presets: rule("List this machine's presets, and start with one", OWNER_OR_DEVICE),
  conversations: rule("List and resume the agents' own conversations; fork a session", OWNER),
  reopenAny: rule("Open a killed session that it could not have started", LOCAL),
  lease: rule("Have a session removed when its own process ends", LOCAL),
  passMeta: rule("Pass `_meta` to an agent", LOCAL),
  unshared: rule("See and act on sessions that are not shared", OWNER_OR_DEVICE),
  read: rule("List, read and search sessions", ANYONE),
  drive: rule(
    "Prompt, attach images, answer questions, deny, cancel, rename, tag, kill, set the model or effort, narrow the policy, mode or rules",
    ANYONE,
  ),
  attachFiles: rule("Attach files, which are copied into the session's folder", OWNER_OR_DEVICE),
  terminal: rule("Open a conversation in the agent's own terminal program", { person: true }),
  changeSharing: rule("Change whether a session is shared", LOCAL),
  widen: rule<{ byEditor: boolean }>("Widen a session's policy or mode", {
    person: true,
    editor: inEditorSession,
  }),
  addAllowRule: rule<{ byEditor: boolean; relay?: Human; proposed?: boolean }>(
    "Give a session an allow rule",
    {
      person: true,
      device: when("those that `always` proposes for a waiting request", ({ proposed }) => !!proposed),
      editor: inEditorSession,
      peer: when(
        "if it relays a person; a blanket one if `peerPolicies` also has `approve-all`",
        ({ relay }) => relay === "person",
      ),
    },
  ),
  dropRestraint: rule<{ byEditor: boolean; relay?: Human; startedBy: CallerClass }>(
    "Remove a session's deny or ask rule",
    {
      person: true,
      editor: inEditorSession,
      peer: when(
        "if it relays a person, and a peer started it",
        ({ relay, startedBy }) => relay === "person" && principalFor(startedBy).role === "peer",
      ),
    },
  ),
  widenRules: rule("Add an allow rule to the config, or remove a deny or ask rule from it", { person: true }),
  allow: rule<{ byEditor: boolean; relay?: Human }>("Allow a request in a session", {
    person: true,
    device: true,
    editor: inEditorSession,
    peer: when(
      "if the caller that it relays may",
      ({ relay, byEditor }) => relay === "person" || relay === "editor" && byEditor,
    ),
  }),
  relayedForAllow: rule(
    "Be relayed to a host as a person for `allow` alone, once its own daemon has judged each call",
    {
      device: true,
    },
  ),
  pair: rule("Make a code that pairs a device", { person: true }),
  push: rule("Be sent push messages", { device: true }),
  relay: rule("Be believed that it relays a person or an editor", { peer: true }),
  errorDetails: rule("Read errors that quote this machine's paths or an agent's words", OWNER_OR_DEVICE),
  inspect: rule("List roots, their folders and the rules; read health", OWNER_OR_DEVICE),
  reachHosts: rule("List the hosts, and reach them", { ...LOCAL, device: true }),
  lendSshAgent: rule("Lend its ssh agent to the links", { person: true, editor: true }),
  administer: rule("Read the daemon's status; change the config or tokens; prune; stop the daemon", LOCAL),
} satisfies Record<Permission, Rule<void>> & Record<string, Rule<never>>;

export type Action = keyof typeof RULES;
type FactsOf<A extends Action> = typeof RULES[A] extends Rule<infer Facts> ? Facts : never;

/** Whether a principal may take an action. An action with a conditional grant takes the facts that decide it. */
export function may(principal: Principal, action: Permission | PlainAction): boolean;
export function may<A extends Action>(principal: Principal, action: A, facts: FactsOf<A>): boolean;
export function may({ role }: Principal, action: Action, facts?: unknown): boolean {
  const grant: true | Condition<unknown> | undefined = RULES[action].grants[role];
  return grant === true || grant !== undefined && grant.holds(facts);
}
type PlainAction = { [A in Action]: FactsOf<A> extends void ? A : never }[Action];

/** The person or editor behind a request: the one that this daemon has confirmed, or the one that a peer relays. */
export function humanBehind(principal: Principal, relay: Human | undefined): Human | undefined {
  return may(principal, "relay") ? relay : principal.human;
}

/** What holds for every start of a session's agent, by who started the session. */
export function restrictionsFor(startedBy: CallerClass) {
  const starter = principalFor(startedBy);
  return {
    fixedFolder: !may(starter, "anyFolder"),
    untrustedFolder: !may(starter, "projectSettings"),
    noAllowRules: !may(starter, "allowRulesApply"),
  };
}

/** Whether a caller is on another machine. This decides how a refusal is worded, and never what is allowed. */
export function isElsewhere({ servedAs }: Principal): boolean {
  return servedAs !== "local";
}
