/** A short-lived process of an agent, which is asked about its conversations and never prompted. */
import { type Channel, lineChannel } from "../protocol/channel.ts";
import { Failure, messageOf } from "../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../protocol/limits.ts";
import { inertQuote } from "../system/inert_text.ts";
import { collectText } from "../system/run_program.ts";
import { within } from "../system/waiting.ts";
import type { Update } from "../transcript/updates.ts";
import { agentFailure, parseAgentLine } from "./agent_messages.ts";
import { endProcesses } from "./end_agent.ts";
import { agentEnvironment, type Launch } from "./environment.ts";
import { type AgentAbilities, initializeAgent, type SessionSetupParams } from "./handshake.ts";
import { commandOf } from "./harnesses.ts";
import type { AgentCalls } from "./settings.ts";

const CALL_TIMEOUT_MS = 120_000;

/** It is not under a keeper, so it ends with the daemon, when its input does. */
export class Probe implements AgentCalls, AsyncDisposable {
  abilities: AgentAbilities = { steering: false, restoreMethods: [], capabilities: [] };
  /** Hears each update, with the length of its JSON. */
  onUpdate?: (update: Update, size: number) => void;
  readonly #id = `probe-${crypto.randomUUID()}`;
  readonly #calls = new Map<number, PromiseWithResolvers<unknown>>();
  readonly #child: Deno.ChildProcess;
  readonly #channel: Channel;
  readonly #ended: Promise<never>;

  private constructor(private readonly launch: Launch) {
    const { harness, env, cwd } = launch;
    const [program = "", ...args] = commandOf(harness, env.PATH ?? "");
    try {
      this.#child = new Deno.Command(program, {
        args,
        cwd,
        env: agentEnvironment(launch, this.#id),
        clearEnv: true,
        detached: true,
        stdin: "piped",
        stdout: "piped",
        stderr: "piped",
      }).spawn();
    } catch (cause) {
      throw new Failure("agent.crashed", `cannot start ${harness.name}: ${messageOf(cause)}`, {}, { cause });
    }
    const input = this.#child.stdin.getWriter();
    const close = () => void input.close().catch(() => {}); // It may have exited.
    this.#channel = lineChannel(
      { chunks: this.#child.stdout, write: (bytes) => input.write(bytes), close },
      MAX_MESSAGE_BYTES,
    );
    launch.signal?.addEventListener("abort", close, { once: true });
    this.#ended = this.#read();
    this.#ended.catch(() => {}); // The calls report it.
  }

  /** Starts the agent and greets it. */
  static async start(launch: Launch): Promise<Probe> {
    const probe = new Probe(launch);
    try {
      probe.abilities = await initializeAgent(probe);
      return probe;
    } catch (error) {
      await probe[Symbol.asyncDispose]();
      throw error;
    }
  }

  get harness(): string {
    return this.launch.harness.name;
  }

  /** What opening a conversation takes. No MCP server is started for it. */
  get setup(): SessionSetupParams {
    const { cwd, harness, untrustedFolder } = this.launch;
    return { cwd, mcpServers: [], _meta: harness.askingMeta?.(untrustedFolder) };
  }

  async call(method: string, params: unknown): Promise<unknown> {
    const [id, call] = [this.#calls.size + 1, Promise.withResolvers<unknown>()];
    this.#calls.set(id, call);
    this.#send({ id, method, params });
    const answer = await within(
      CALL_TIMEOUT_MS,
      Promise.race([call.promise.then((result) => [result]), this.#ended]),
    );
    if (answer) return answer[0];
    throw new Failure(
      "agent.timeout",
      `${this.harness} did not answer ${method} within ${CALL_TIMEOUT_MS / 1000} s`,
    );
  }

  /** Ends the agent, and all that it has started. */
  async [Symbol.asyncDispose](): Promise<void> {
    await this.#channel.close();
    await endProcesses(`${this.launch.home}/agents/${this.#id}`, this.#id);
  }

  #send(message: Record<string, unknown>): void {
    this.#channel.send(JSON.stringify({ jsonrpc: "2.0", ...message }));
  }

  async #read(): Promise<never> {
    const stderr = collectText(this.#child.stderr, 2000);
    const dialect = {};
    for await (const lines of this.#channel.messages) {
      for (const line of lines) {
        const message = parseAgentLine(line, dialect);
        if (message?.kind === "update") this.onUpdate?.(message.update, line.length);
        else if (message?.kind === "request") {
          this.#send({ id: message.id, error: new Failure("rpc.method_not_found", "not offered").toWire() });
        } else if (message?.kind === "response") {
          const call = this.#calls.get(message.id);
          if (message.error) {
            call?.reject(agentFailure(message.error, this.harness, this.abilities.loginHelp));
          } else call?.resolve(message.result);
        }
      }
    }
    const said = (await stderr.finish()).trim();
    const message = `${this.harness} exited${said && inertQuote(`. The end of its stderr:\n${said}`)}`;
    throw new Failure("agent.crashed", message, { harness: this.harness });
  }
}
