import { endAgent, endAgentKeepingOutput, holderOf } from "../agents/end_agent.ts";
import {
  agentEnvironment,
  type Environment,
  type Launch,
  loginEnvironment,
  withUntrustedFiles,
} from "../agents/environment.ts";
import { initializeAgent, openConversation, type Opened } from "../agents/handshake.ts";
import { commandOf, harnessNamed } from "../agents/harnesses.ts";
import { KeeperFolder, startKeeper } from "../agents/keeper.ts";
import type { OwnRules } from "../agents/own_rules.ts";
import { variablesToStore, withStorageVariables } from "../agents/storage_variables.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { loadSecrets, type Secrets } from "../store/secrets.ts";
import { removeIfPresent } from "../system/files.ts";
import { realPath } from "../system/paths.ts";
import { bootId } from "../system/processes.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { AgentConnection, type AgentListener } from "./agent_connection.ts";
import type { AgentSettings } from "./agent_settings.ts";
import type { AgentWatch } from "./agent_watch.ts";
import type { Change } from "./change.ts";
import { loadPart, type SessionContext } from "./daemon_context.ts";
import { lossNotices, setupParams, warningsFor } from "./agent_setup.ts";
import { type Passed, passRules } from "./agent_rules.ts";
import { isNew, readyAgent, runOf } from "./life.ts";
import { rulesInForce } from "./session_rules.ts";
import { saveRecordCopy } from "./record_copy.ts";
import type { StoredSession } from "./stored_session.ts";

/** Starts, adopts and ends the process of one session's agent. */
export class AgentRunner {
  /** Present while the session has a run that this daemon has started or adopted. */
  connection: AgentConnection | null = null;
  /** The starting shell's environment, which only this daemon's memory holds. */
  env: Environment | null = null;
  readonly #dir: string;
  /** An agent has been detached, and its processes have yet to be ended. Its folder may have been deleted. */
  #released = false;
  /** The rules that the running agent's own settings are known to be right for. */
  #rulesPassed: unknown[] = [];

  constructor(
    private readonly session: StoredSession,
    private readonly settings: AgentSettings,
    private readonly listener: AgentListener,
    private readonly daemon: SessionContext,
    private readonly watch: AgentWatch,
  ) {
    this.#dir = `${daemon.home.agents}/${session.spec.id}`;
  }

  /**
   * Takes over the agent that an earlier daemon set up. Null when there is nothing to take over.
   * @throws When the system cannot tell.
   */
  adopt(): AgentConnection | null {
    const agent = readyAgent(this.session.life);
    if (!agent || !statIfPresent(`${this.#dir}/out`)) return null;
    const folder = new KeeperFolder(this.#dir, agent.run.offset);
    // A database that was restored from a backup may know only an earlier process.
    return folder.pid() === agent.process.pid ? this.#connect(folder) : null;
  }

  /** The caller's environment while this daemon has it, and otherwise a login's; the agent's storage stays where it is. */
  async environment(): Promise<Environment> {
    const stored = this.session.state.environment;
    if (!this.env && this.session.state.asleep) {
      const { recallEnvironment } = await loadPart(() => import("../agents/environment_holder.ts"));
      this.env ??= await recallEnvironment(this.daemon.home.agents, this.session.spec.id);
    }
    const env = this.env ?? await loginEnvironment();
    if (!stored) return env;
    const paths = [this.env || !stored.fromCaller ? undefined : stored.variables.PATH, env.PATH];
    const PATH = [...new Set(paths.flatMap((path) => path?.split(":") ?? []))].join(":");
    return { ...withStorageVariables(env, stored.variables), PATH };
  }

  /** The session's secrets; null when it has none, or their file is gone. */
  secrets(): Secrets | null {
    return this.session.state.hasSecrets ? loadSecrets(this.daemon.home.path, this.session.spec.id) : null;
  }

  /** How any process of the session's agent is run. @throws {Failure} When its harness or its folder is gone. */
  async launch(): Promise<Launch> {
    const own = this.secrets()?.env;
    const env = { ...await this.environment(), ...own };
    const { cwd, startedBy, harness: name, untrustedFiles } = this.session.spec;
    const harness = harnessNamed(name, this.daemon.config.current);
    const { fixedFolder, untrustedFolder } = this.daemon.restrictionsFor(startedBy);
    // The folder was judged by its canonical path; a link put there since could lead out of the roots.
    if (!statIfPresent(cwd)?.isDirectory || fixedFolder && realPath(cwd) !== cwd) {
      const { copy } = this.session.spec;
      const restorable = copy && !statIfPresent(copy.top);
      throw new Failure("cwd.unusable", `the session's folder ${cwd} is gone`, { cwd, restorable });
    }
    const launch = { harness, env, own, cwd, home: this.daemon.home.path, untrustedFolder };
    if (this.session.state.keptSince) {
      await (await loadPart(() => import("./kept_conversation.ts"))).recoverConversation(
        this.session,
        launch,
        this.daemon,
      );
    }
    return untrustedFiles ? await withUntrustedFiles(launch) : launch;
  }

  /** Starts the agent, restores its conversation and applies its settings. The caller ends one that fails. */
  async start(signal: AbortSignal): Promise<void> {
    const { session } = this;
    await this.end();
    const launch = await this.launch();
    const passed = this.#ruleInputs();
    const rules = await passRules(session, this.daemon, this.#dir, launch);
    signal.throwIfAborted();
    const [{ harness }, secrets] = [launch, this.secrets()];
    const connection = this.#spawn(launch, rules);
    this.#rulesPassed = passed;

    const abilities = await initializeAgent(connection, session.spec.questions);
    signal.throwIfAborted();
    session.commit("unsynced", ({ run, state, spec }) => {
      run.steering = abilities.steering;
      run.restores = abilities.restoreMethods.length > 0;
      run.loginHelp = abilities.loginHelp;
      state.takesImages = abilities.capabilities.includes("image");
      const warnings = warningsFor(spec, harness, abilities);
      state.warnings = warnings.length > 0 ? warnings : undefined;
    });
    const meta = rules.meta ?? { ...session.spec.meta, ...harness.askingMeta?.(launch.untrustedFolder) };
    const setup = setupParams(session, abilities, secrets, meta, launch.home);
    const { conversationId } = session.state;
    const opened = await openConversation(connection, abilities, setup, conversationId, signal);
    signal.throwIfAborted();
    if (opened.lost && isNew(session.life)) {
      throw new Failure(
        "conversation.not_found",
        `cannot open the conversation ${conversationId}: ${opened.lost}`,
      );
    }
    session.commit("unsynced", (change) => {
      recordConversation(change, opened);
      const { spec, state } = change;
      const begins = state.conversationId === null || isNew(state.life);
      if (begins && spec.systemPrompt && !setup.systemPrompt) state.owesSystemPrompt = true;
    });
    await this.settings.apply(connection, opened.sessionId);
    signal.throwIfAborted();

    const process = connection.findProcess();
    if (!process) throw new Failure("agent.crashed", `${harness.name} exited as soon as it was set up`);
    if (session.state.keptSince) removeIfPresent(`${this.daemon.home.conversations}/${session.spec.id}`);
    session.commit("synced", (change) => {
      delete change.state.keptSince;
      change.transition({ type: "ready", process, conversationId: opened.sessionId });
      change.state.notices = [
        ...lossNotices(change, secrets, this.env !== null),
        ...change.state.notices.filter(({ kind }) => kind === "context_lost"),
      ];
    });
    saveRecordCopy(this.#dir, session.key, session);
    await this.endHolder();
  }

  /** Whether the rules may have changed since the running agent was last found to have them. */
  get rulesUnchecked(): boolean {
    const [now, passed] = [this.#ruleInputs(), this.#rulesPassed];
    if (now.length === 0) return !!(runOf(this.session.life)?.ownRules ?? this.session.state.ruleWarnings);
    return now.length !== passed.length || now.some((input, at) => input !== passed[at]);
  }

  /** Whether the running agent has to be started anew for its own settings to have the rules. */
  async hasOldRules(): Promise<boolean> {
    const { session } = this;
    if (!this.rulesUnchecked) return false;
    const passed = this.#ruleInputs();
    const { fingerprint, warnings } = await passRules(session, this.daemon, this.#dir);
    if (String(warnings) !== String(session.state.ruleWarnings)) {
      session.commit("unsynced", ({ state }) => state.ruleWarnings = warnings);
    }
    const run = runOf(session.life);
    if (run && run.ownRules !== fingerprint) return true;
    this.#rulesPassed = passed;
    return false;
  }

  /** Stops listening to the agent. Follow it with `end`, which any later daemon also does. */
  detach(why: Failure): void {
    this.connection?.close(why);
    this.connection = null;
    this.#released = true;
  }

  /** Whether an agent has been detached and not ended yet, as when no descriptor was free to find it. */
  get hasLeftovers(): boolean {
    return this.#released && !this.connection;
  }

  /** Whether it has an agent whose folder has been deleted, which no later daemon could reach. */
  isUnreachable(): boolean {
    return (this.connection !== null || !!this.session.state.asleep) && !statIfPresent(this.#dir);
  }

  /** Ends whatever is left of an agent that has been detached, and deletes its folder. */
  async end(): Promise<void> {
    if (!this.session.state.asleep) await this.endHolder();
    if (this.connection || !this.#released && !statIfPresent(this.#dir)) return;
    await endAgent(this.#dir, this.session.spec.id);
    this.#released = false;
  }

  /** Ends the process that holds its environment while it sleeps, if there is one. */
  async endHolder(): Promise<void> {
    const holder = holderOf(this.session.spec.id);
    const dir = `${this.daemon.home.agents}/${holder}`;
    if (statIfPresent(dir) || !statIfPresent(this.daemon.home.agents)) await endAgent(dir, holder);
  }

  /** Ends the agent although that cannot be stored. The next daemon finds it ended, and stores its last output. */
  async endUnrecorded(why: Failure): Promise<void> {
    this.detach(why);
    await endAgentKeepingOutput(this.#dir, this.session.spec.id);
  }

  /** What the agent's own rules, and the warnings about them, are made from. Each list is replaced when it changes. */
  #ruleInputs(): unknown[] {
    const lists = rulesInForce(this.session.spec, this.daemon).flatMap((
      { rules: { deny, ask } },
    ) => [deny, ask]);
    return lists.some((list) => list?.length) ? [this.session.spec.mode, ...lists] : [];
  }

  #spawn(launch: Launch, rules: Passed & OwnRules): AgentConnection {
    const [{ harness, env, cwd }, { id, additionalDirectories }] = [launch, this.session.spec];
    const argv = [
      ...commandOf(harness, env.PATH ?? ""),
      ...harness.folderArgs?.(additionalDirectories) ?? [],
      ...rules.args ?? [],
    ];
    const whole = { ...agentEnvironment(launch, id), ...rules.env };
    const hides = Object.keys(rules.env ?? {}).some((name) => name in env);
    const addedEnv = this.env && !hides ? Object.keys(whole).filter((name) => !(name in env)) : undefined;
    try {
      Deno.mkdirSync(this.#dir, { mode: 0o700, recursive: true });
      for (const [name, text] of Object.entries(rules.files ?? {})) {
        Deno.writeTextFileSync(`${this.#dir}/${name}`, text);
      }
      startKeeper(this.#dir, argv, cwd, whole);
    } catch (cause) {
      throw new Failure("agent.crashed", `cannot start ${harness.name}: ${messageOf(cause)}`, {}, { cause });
    }
    const folder = new KeeperFolder(this.#dir, 0);
    try {
      this.session.commit("unsynced", (change) => {
        const { state } = change;
        const fromCaller = this.env !== null || !!state.environment?.fromCaller;
        state.environment = { variables: variablesToStore(env), fromCaller };
        state.askingModes = harness.askingModes ?? null;
        state.ruleWarnings = rules.warnings;
        const run = {
          ownRules: rules.fingerprint,
          hasLoginEnv: this.env === null || undefined,
          addedEnv,
          boot: bootId(),
          offset: 0,
          sent: 0,
          settingsStale: true,
          steering: false,
          steers: {},
          waiting: [],
        };
        change.transition({ type: "spawned", run });
      });
    } catch (error) {
      folder.close();
      throw error;
    }
    return this.#connect(folder);
  }

  #connect(folder: KeeperFolder): AgentConnection {
    return this.connection = new AgentConnection(
      this.session,
      folder,
      this.listener,
      this.watch,
      this.daemon.log,
    );
  }
}

function recordConversation(change: Change, { lost, offers }: Opened): void {
  const { spec, state } = change;
  if (lost && state.conversationId !== null) {
    const message = `${spec.harness} was restarted without its earlier conversation: ${lost}. ` +
      `That conversation's id is ${state.conversationId}`;
    state.notices.push({ kind: "context_lost", message });
    state.lostConversations.push(state.conversationId);
    state.conversationId = null;
  }
  // A restore need not list the settings again. Then none is taken to be as it was.
  const unknown = Object.entries(change.offers).map((
    [setting, offer],
  ) => [setting, { ...offer, current: "" }]);
  change.offers = Object.keys(offers).length > 0 ? offers : Object.fromEntries(unknown);
}
