/** The values that Tab offers from a running daemon, under the rules of the host that the line names. */
import type { Api, HarnessSummary, Params, Result } from "../../protocol/methods.ts";
import type { Session } from "../../protocol/shapes.ts";
import {
  approves,
  DECISIONS,
  POLICIES,
  POLICY_BRIEFS,
  SET_KEYS,
  SETTINGS,
  splitRef,
} from "../../protocol/vocabulary.ts";
import { mainField } from "../../protocol/answers.ts";
import { onTimeout } from "../../system/waiting.ts";
import { type Group, listed, type ValueKind } from "../framework/command.ts";
import type { Context } from "../framework/context.ts";
import { DaemonClient } from "../framework/daemon_client.ts";
import { route } from "../framework/parse.ts";
import type { Candidate } from "./candidate.ts";
import type { TypedLine } from "./typed_line.ts";

/** How long one Tab waits in all, for the daemon and a host together. */
const TIMEOUT_MS = 300;

/** A line, with the tree. `shellExpands`: the word starts with a bare `~`, which would become this machine's home. */
type Line = TypedLine & { tree: Group; shellExpands: boolean };

/** Asks the daemon for values. An answer that fails or comes late counts as empty. */
class Sources {
  readonly #late = new Promise<undefined>((resolve) => onTimeout(TIMEOUT_MS, () => resolve(undefined)));
  readonly #call: Api;
  /** The host that the command would start its session on. */
  readonly host?: string;

  constructor(private readonly context: Context, readonly line: Line) {
    this.#call = new DaemonClient(context, { passive: true }).call;
    const named = "args" in line.target && line.target.args[0]?.name === "NAME" ? line.args[0] : undefined;
    this.host = line.flags.host ?? splitRef(named ?? "").host ?? undefined;
  }

  ask<T>(question: (call: Api) => Promise<T>): Promise<T | undefined> {
    return Promise.race([this.#late, question(this.#call).catch(() => undefined)]);
  }

  /** Only a peer may ask, and a host that is down is not dialled for a Tab. */
  askHost<T>(question: (call: Api, host: string) => Promise<T>): Promise<T | undefined> {
    return this.ask(async (call) => {
      const host = (await call("hosts", {})).hosts.find(({ name }) => name === this.host);
      return host?.servedAs === "peer" ? await question(call, host.name) : undefined;
    });
  }

  health(): Promise<Result<"health"> | undefined> {
    return this.askHost((call, host) => call("health", { host, quick: true }));
  }

  async sessions(): Promise<Session[]> {
    return (await this.ask((call) => call("list", {})))?.sessions ?? [];
  }

  /** Asks about the session that the first argument names, unless its host is down. */
  aboutSession<M extends "info" | "queue">(method: M): Promise<Result<M> | undefined> {
    return this.ask(async (call) => {
      const session = this.context.session(this.line.args[0] ?? "");
      const { hosts } = await call("hosts", {});
      const down = hosts.some(({ name, connected }) => !connected && name === splitRef(session).host);
      return down ? undefined : await call(method, { session } as Params<M>);
    });
  }

  /** The rules of the session, folder or host that the flags name. */
  rules(): Promise<Result<"rules"> | undefined> {
    const { session, cwd } = this.line.flags;
    if (this.host) return this.askHost((call, host) => call("rules", { host, cwd }));
    return this.ask((call) =>
      call("rules", { session: session && this.context.session(session), cwd: cwd && this.context.path(cwd) })
    );
  }

  async harnesses(): Promise<Pick<HarnessSummary, "name" | "choices" | "default">[]> {
    const shellEnv = { PATH: this.context.io.env("PATH") ?? "" };
    const told = this.host ? await this.health() : await this.ask((call) => call("harnesses", { shellEnv }));
    if (told) return told.harnesses;
    const { allHarnesses } = await import("../../agents/harnesses.ts");
    const configured = this.host ? { harnesses: {} } : await this.config();
    return allHarnesses(configured).map(({ name }) => ({
      name,
      default: false,
      choices: { model: [], effort: [], mode: [] },
    }));
  }

  /** The fallback for when no daemon runs. */
  async config() {
    const { parseConfig, readConfigText } = await import("../../config/parse_config.ts");
    return parseConfig(readConfigText(this.context.home.config), this.context.home.config);
  }

  async choices(setting: "effort" | "mode"): Promise<Candidate[]> {
    const chosen = this.line.flags.harness?.split("/")[0];
    const harness = (await this.harnesses()).find((harness) =>
      chosen ? harness.name === chosen : harness.default
    );
    return harness?.choices[setting].map((value) => ({ value })) ?? [];
  }
}

const sessionCandidate = ({ ref, status, harness, pending }: Session): Candidate => ({
  value: ref,
  about: pending[0] ? `asks: ${pending[0].title}` : `${status}, ${harness}`,
});

/** How each kind of rule begins. */
const RULE_FORMS = {
  "Bash(": "a command, such as Bash(npm run *)",
  "Edit(": "files to change, such as Edit(src/**)",
  "Read(": "files to read, such as Read(**/.env)",
  "WebFetch(domain:": "a site, such as WebFetch(domain:example.com)",
  "WebSearch": "any search of the web",
  "mcp__": "an MCP tool, such as mcp__github__create_issue",
};

const VALUES: Record<ValueKind, (sources: Sources) => Promise<Candidate[]> | Candidate[]> = {
  file: () => [{ kind: "files", value: "-" }],
  folder: () => [{ kind: "folders", value: "-" }],
  session: async (s) =>
    (await s.sessions()).filter(({ ref }) => !s.line.args.includes(ref)).map(sessionCandidate),
  "waiting-session": async (s) =>
    (await s.sessions()).filter(({ status }) => status === "waiting").map(sessionCandidate),
  request: async (s) =>
    (await s.aboutSession("info"))?.session.pending.map(({ id, title }) => ({ value: id, about: title })) ??
      [],
  "queued-prompt": async (s) =>
    (await s.aboutSession("queue"))?.queue
      .map(({ promptId, text }) => ({ value: promptId, about: text })) ?? [],
  effort: (s) => s.choices("effort"),
  mode: (s) => s.host ? [] : s.choices("mode"),
  root: async (s) =>
    (await s.ask((call) => call("roots", {})))?.roots.map(({ root }) => ({ value: root })) ?? [],

  async host(s) {
    const { hosts } = await s.ask((call) => call("hosts", {})) ?? {};
    return hosts?.map(({ name, url, servedAs }) => ({
      value: name,
      about: `${url}, ${servedAs ?? "down"}`,
    })) ??
      Object.entries((await s.config()).peers).map(([value, { url }]) => ({ value, about: url }));
  },

  async place(s) {
    const { sync, scratch } = s.line.flags;
    const auto = sync ?? scratch ? [{ value: "auto", about: "the machine with most room" }] : [];
    return [...await VALUES.host(s), ...auto];
  },

  async machine(s) {
    const from = splitRef(s.line.args[0] ?? "").host ?? "local";
    const machines = [{ value: "local", about: "this machine" }, ...await VALUES.host(s)];
    return machines.filter(({ value }) => value !== from);
  },

  turn: () =>
    Promise.resolve([{ value: "last", about: "the latest turn" }, { value: "1", about: "the first" }]),

  async harness(s) {
    const harnesses = await s.harnesses();
    const named = harnesses.find(({ name }) => s.line.typed.split("/")[0] === name);
    const models = named?.choices.model.map((model) => ({ value: `${named.name}/${model}` })) ?? [];
    return [...harnesses.map(({ name }) => ({ value: name, about: "agent" })), ...models];
  },

  async installable() {
    const { allHarnesses } = await import("../../agents/harnesses.ts");
    return allHarnesses({ harnesses: {} }).flatMap(({ name, npmPackage }) =>
      npmPackage ? { value: name, about: npmPackage } : []
    );
  },

  async policy(s) {
    const listed = s.host ? (await s.health())?.peerPolicies ?? [] : POLICIES;
    const refused = POLICIES.filter((policy) => approves(policy) && !listed.includes(policy));
    const note = `${refused.join(", ")} must be started on ${s.host} itself; the refusal prints the command`;
    return [
      ...POLICIES.filter((policy) => !refused.includes(policy)).map((value) => ({
        value,
        // fish shows no notes.
        about: refused.length > 0 && value === "ask"
          ? `Asks; wider ones start on ${s.host} itself`
          : POLICY_BRIEFS[value],
      })),
      ...refused.length > 0 ? [{ kind: "note", value: note } as const] : [],
    ];
  },

  async preset(s) {
    const [there, here] = await Promise.all([
      s.host ? s.askHost((call, host) => call("presets", { host })) : undefined,
      s.ask((call) => call("presets", {})),
    ]);
    const own = here?.presets ??
      Object.entries((await s.config()).presets).map(([name, { description }]) => ({ name, description }));
    const about = new Map(own.map(({ name, description }) => [name, description ?? "preset"]));
    for (const { name, description } of there?.presets ?? []) about.set(name, description ?? `on ${s.host}`);
    return [...about].map(([value, about]) => ({ value, about }));
  },

  async answer(s) {
    const { id } = s.line.flags;
    const { fields = [] } =
      (await s.aboutSession("info"))?.session.pending.find((it) => it.fields && it.id === (id ?? it.id)) ??
        {};
    const main = mainField(fields);
    return fields.flatMap((field): Candidate[] => {
      const { name, title, choices = [] } = field;
      if (s.line.typed.startsWith(`${name}=`) && choices.length > 0) {
        return choices.map(({ value }) => ({ value: `${name}=${value}` }));
      }
      if (field === main && choices.length > 0) {
        return choices.map(({ value, description }) => ({ value, about: description }));
      }
      return [{ kind: "part", value: `${name}=`, about: title }];
    });
  },

  async rule(s) {
    const { flags: { session, cwd }, args: [first] } = s.line;
    const scope = session !== undefined ? "session" : cwd !== undefined ? "folder" : "machine";
    const { rules = [] } = await s.rules() ?? {};
    const only = DECISIONS.find((decision) => decision === first);
    const named = rules.filter((it) =>
      it.scope === scope && it.decision === (only ?? it.decision) && !it.rule.includes("\n")
    )
      .map(({ rule, decision }) => ({ value: rule, about: decision }));
    return [...named, ...first === undefined ? DECISIONS.map((value) => ({ value })) : []];
  },

  "new-rule": () =>
    Object.entries(RULE_FORMS).map(([value, about]) => ({
      value,
      about,
      ...value !== "WebSearch" && { kind: "part" },
    })),

  async cwd(s) {
    if (!s.host || "sync" in s.line.flags) return [{ kind: "folders", value: "-" }];
    if (s.line.shellExpands) return [{ kind: "note", value: `quote the ~, so that ${s.host} expands it` }];
    const found = await s.askHost((call, host) => call("folders", { host, prefix: s.line.typed }));
    return found?.folders.map((folder) => ({ kind: "part", value: `${folder}/`, about: `on ${s.host}` })) ??
      [];
  },

  async device(s) {
    return (await s.ask((call) => call("web_devices", {})))?.devices.map(({ name }) => ({ value: name })) ??
      [];
  },

  async tag(s) {
    const tags = (await s.sessions()).flatMap(({ tags }) => Object.entries(tags));
    return tags.map(([key, value]) => ({ value: `${key}=${value}` }));
  },

  async setting(s) {
    if (!s.line.typed.includes("=")) {
      return SET_KEYS.map((key) => ({ kind: "part", value: key.startsWith("tag.") ? "tag." : `${key}=` }));
    }
    const { session, choices } = await s.aboutSession("info") ?? {};
    // Only the session's own machine can widen it.
    const policies = session?.host ? POLICIES.slice(0, POLICIES.indexOf(session.policy) + 1) : POLICIES;
    return [
      ...SETTINGS.flatMap((key) => choices?.[key].map((value) => `${key}=${value}`) ?? []),
      ...policies.map((policy) => `policy=${policy}`),
      ...session?.host ? [] : ["shared=true", "shared=false"],
    ].map((value) => ({ value }));
  },

  async topic({ line: { tree, args } }) {
    const { target } = route(tree, args);
    const { TOPICS } = await import("../help/topics.ts");
    const named = "commands" in target ? listed({ ...args.length === 0 && TOPICS, ...target.commands }) : [];
    return named.map(([value, { brief }]) => ({ value, about: brief }));
  },
};

/** What Tab offers for one kind of value. It never starts a daemon. */
export async function liveValues(context: Context, kind: ValueKind, line: Line): Promise<Candidate[]> {
  return await VALUES[kind](new Sources(context, line));
}
