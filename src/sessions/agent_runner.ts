import { endAgent, endAgentKeepingOutput } from "../agents/end_agent.ts";
import { type Environment, loginEnvironment, outsideAgents } from "../agents/environment.ts";
import { initializeAgent, openConversation } from "../agents/handshake.ts";
import { commandOf, type Harness, harnessNamed } from "../agents/harnesses.ts";
import { KeeperFolder, startKeeper } from "../agents/keeper.ts";
import { variablesToStore, withStorageVariables } from "../agents/storage_variables.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import type { Log } from "../system/daemon_log.ts";
import type { DaemonContext } from "./daemon_context.ts";
import { realPath } from "../system/paths.ts";
import { statIfPresent } from "../system/strict_paths.ts";
import { bootId } from "../system/processes.ts";
import { AgentLink, type AgentListener } from "./agent_link.ts";
import type { AgentWatch } from "./agent_watch.ts";
import type { Ledger } from "./ledger.ts";
import { IN_SESSION } from "../store/migrations.ts";
import { saveRecordCopy } from "./record_copy.ts";
import type { AgentSettings } from "./agent_settings.ts";

/** Starts, adopts and ends the process of one session's agent. */
export class AgentRunner {
  /** Present exactly while the record has a run. */
  link: AgentLink | null = null;
  /** The starting shell's environment, which only this daemon's memory holds. */
  env: Environment | null = null;
  readonly #dir: string;
  /** An agent has been let go of, and its processes have yet to be ended. Its folder may have been deleted. */
  #released = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly tuning: AgentSettings,
    private readonly listener: AgentListener,
    private readonly daemon: DaemonContext,
    private readonly watch: AgentWatch,
    private readonly log: Log,
  ) {
    this.#dir = `${daemon.home.agents}/${ledger.record.id}`;
  }

  /**
   * Takes over the agent that an earlier daemon set up. False when there is nothing to take over.
   * @throws When the system cannot tell.
   */
  adopt(): boolean {
    const { run } = this.ledger.record;
    if (!run?.process || !statIfPresent(`${this.#dir}/out`)) return false;
    const folder = new KeeperFolder(this.#dir, run.offset);
    // A database that was restored from a backup may know only an earlier process.
    if (folder.pid() !== run.process.pid) return false;
    this.link = new AgentLink(this.ledger, folder, this.listener, this.watch, this.log);
    return true;
  }

  /** The caller's environment while this daemon has it, and otherwise a login's; the agent's storage stays where it is. */
  async environment(): Promise<Environment> {
    const stored = this.ledger.record.environment;
    const env = this.env ?? await loginEnvironment();
    if (!stored) return env;
    const paths = [this.env || !stored.fromCaller ? undefined : stored.variables.PATH, env.PATH];
    const PATH = [...new Set(paths.flatMap((path) => path?.split(":") ?? []))].join(":");
    return { ...withStorageVariables(env, stored.variables), PATH };
  }

  /** Starts the agent, restores its conversation and applies its settings. The caller ends one that fails. */
  async start(signal: AbortSignal): Promise<void> {
    const { ledger } = this;
    const base = await this.environment();
    await this.end();
    signal.throwIfAborted();
    const harness = harnessNamed(ledger.record.harness, this.daemon.config.current);
    const link = this.#spawn(harness, base);

    const { cwd, mcpServers, additionalDirectories, meta, conversation, startedBy } = ledger.record;
    const _meta = { ...meta, ...harness.askingMeta?.(startedBy === "remote") };
    const abilities = await initializeAgent(link);
    signal.throwIfAborted();
    ledger.commit(({ run }) => {
      run!.steering = abilities.steering;
      run!.loginHelp = abilities.loginHelp;
    });
    const opened = await openConversation(
      link,
      abilities,
      {
        cwd,
        mcpServers,
        ...additionalDirectories.length > 0 && { additionalDirectories },
        ...Object.keys(_meta).length > 0 && { _meta },
      },
      conversation?.prompted ? conversation.id : null,
      signal,
    );
    signal.throwIfAborted();
    ledger.commit((record) => {
      if (opened.lost || !conversation?.prompted) {
        record.conversation = { id: opened.sessionId, prompted: false };
      }
      if (opened.lost && conversation) {
        record.lostContext = `${opened.lost}. That conversation's id is ${conversation.id}`;
        record.lostConversations = [...record.lostConversations ?? [], conversation.id];
      }
      // A restore need not list the settings again. Then none is taken to be as it was.
      const earlier = Object.entries(ledger.offers).map((
        [setting, offer],
      ) => [setting, { ...offer, current: "" }]);
      ledger.offers = Object.keys(opened.offers).length > 0 ? opened.offers : Object.fromEntries(earlier);
    });
    await this.tuning.apply(link);
    signal.throwIfAborted();
    const process = link.findProcess();
    if (!process) throw new Failure("agent.crashed", `${harness.name} exited as soon as it was set up`);
    ledger.commit((record) => {
      record.run!.process = process;
      record.life = "open";
      record.closedAt = null;
      record.lostEnvironment = record.environment?.fromCaller && this.env === null;
    }, "synced");
    saveRecordCopy(this.#dir, ledger.key, ledger.record);
  }

  /** Inside a commit: forgets the run. Follow it with `end`, which any later daemon also does. */
  release(why: Failure): void {
    const { db, key, record } = this.ledger;
    const hadRun = record.run !== null;
    record.run = null;
    db.run(`DELETE FROM outbox WHERE place ${IN_SESSION}`, key);
    if (hadRun) this.ledger.afterCommit(() => this.letGo(why));
  }

  /** Stops listening to the agent. */
  letGo(why: Failure): void {
    this.link?.close(why);
    this.link = null;
    this.#released = true;
  }

  /** Ends whatever is left of a released agent, and deletes its folder. */
  async end(): Promise<void> {
    if (this.link || !this.#released && !statIfPresent(this.#dir)) return;
    await endAgent(this.#dir, this.ledger.record.id);
    this.#released = false;
  }

  /** Ends the agent although that cannot be stored. The next daemon finds it ended, and stores its last output. */
  async endUnrecorded(why: Failure): Promise<void> {
    this.letGo(why);
    await endAgentKeepingOutput(this.#dir, this.ledger.record.id);
  }

  #spawn(harness: Harness, base: Environment): AgentLink {
    const { id, cwd, startedBy } = this.ledger.record;
    const argv = commandOf(harness, base.PATH ?? "");
    // The folder was judged by its canonical path; a link put there since could lead out of the roots.
    if (!statIfPresent(cwd)?.isDirectory || startedBy !== "local" && realPath(cwd) !== cwd) {
      throw new Failure("cwd.unusable", `the session's folder ${cwd} is gone`, { cwd });
    }
    try {
      startKeeper(this.#dir, argv, cwd, {
        ...outsideAgents(base),
        ...harness.env,
        ...harness.askingEnv?.(startedBy === "remote"),
        PWD: cwd,
        ACPMUX_HOME: this.daemon.home.path,
        ACPMUX_SESSION: id,
      });
    } catch (cause) {
      throw new Failure("agent.crashed", `cannot start ${harness.name}: ${messageOf(cause)}`, {}, { cause });
    }
    const folder = new KeeperFolder(this.#dir, 0);
    try {
      this.ledger.commit((record) => {
        const fromCaller = this.env !== null || !!record.environment?.fromCaller;
        record.environment = { variables: variablesToStore(base), fromCaller };
        record.askingModes = harness.askingModes ?? null;
        record.run = {
          boot: bootId(),
          process: null,
          offset: 0,
          sent: 0,
          unsettled: true,
          steering: false,
          steers: {},
        };
      });
    } catch (error) {
      folder.close();
      throw error;
    }
    return this.link = new AgentLink(this.ledger, folder, this.listener, this.watch, this.log);
  }
}
