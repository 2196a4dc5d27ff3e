/** The context in which a tool runs its command. Inside an agent, its daemon shows it only that agent's descendants. */
import { listSessions } from "../../../client/list_sessions.ts";
import { Failure } from "../../../protocol/failure.ts";
import type { Api, Params, Result } from "../../../protocol/methods.ts";
import type { Session } from "../../../protocol/shapes.ts";
import { splitRef } from "../../../protocol/vocabulary.ts";
import { isInside, realPath } from "../../../system/paths.ts";
import { acpmux } from "../../../system/shell_words.ts";
import { Context } from "../../framework/context.ts";
import { DaemonClient } from "../../framework/daemon_client.ts";
import type { Io } from "../../framework/io.ts";
import { descendantsOf } from "../../../client/family.ts";

/** One call of a tool. It has a connection of its own, so that closing that ends whatever it still waits for. */
export class ToolContext extends Context {
  value: Record<string, unknown> = {};
  readonly notices: string[] = [];
  readonly #client = new DaemonClient(this, {});
  readonly #call = this.#client.call;
  /** The ids of the sessions that are known to be in reach. */
  readonly #inReach = new Set<string>();

  /** `own` is the session whose agent calls, if one does. */
  constructor(io: Io, private readonly own: Session | undefined) {
    // The server's own streams carry MCP.
    super({
      ...io,
      out() {},
      stdin: { read: () => Promise.resolve(null) },
      isTerminal: () => false,
      onSignal: () => new DisposableStack(),
      cwd: () => own?.cwd ?? io.cwd(),
      env: (name) => name === "ACPMUX_SESSION" ? own?.sessionId : io.env(name),
    }, true);
    if (own) Object.assign(this.#client, { call: this.#confined });
  }

  override get daemon(): DaemonClient {
    return this.#client;
  }

  override print(value: unknown): void {
    this.value = value as Record<string, unknown>;
  }

  override notice(message: string): void {
    this.notices.push(message);
  }

  override waitingFor(): Disposable {
    return new DisposableStack();
  }

  /** The real path of a file to read for a prompt. @throws {Failure} When the agent could not read it unasked itself. */
  async readable(file: string): Promise<string> {
    if (!this.own) return file;
    const { cwd, name } = this.own;
    const path = realPath(this.path(file));
    if (path === null || !isInside(path, realPath(cwd) ?? cwd)) {
      throw new Failure("family.refused", `there is no file ${file} inside ${cwd}, the folder of ${name}`);
    }
    const bar = await this.#barTo(path);
    if (bar) {
      throw new Failure("family.refused", `${bar} of ${name} covers ${file}`, {
        try: acpmux("rule", "ls", "--session", name),
      });
    }
    return path;
  }

  /** What keeps the agent from reading a file of its folder. A policy that only asks does not: agents read there unasked. */
  async #barTo(path: string): Promise<string | null> {
    const { decision, rule, policy } = await this.#call("rule_check", {
      session: this.own!.sessionId,
      act: `Read(${path})`,
    });
    return decision === "allow" || decision === "ask" && rule === null
      ? null
      : rule
      ? `the rule ${rule}`
      : `the policy ${policy}`;
  }

  /** @throws {Failure} When a patch would show a file that the agent may not read in its own folder. */
  async #checkPatch({ session, files }: Result<"diff">): Promise<void> {
    const { cwd, name } = this.own!;
    // The paths are from the top of a repository, which may be above the agent's folder.
    const tops = [cwd, ...[...cwd.matchAll(/(?<=.)\//g)].map(({ index }) => cwd.slice(0, index))];
    for (const file of files.flatMap(({ path, from }) => from === undefined ? [path] : [path, from])) {
      for (const path of tops.map((top) => `${top}/${file}`).filter((path) => isInside(path, cwd))) {
        const bar = await this.#barTo(path);
        if (!bar) continue;
        throw new Failure(
          "family.refused",
          `${bar} of ${name} covers ${file}, so there is no patch; stat lists the files`,
          {
            try: acpmux("diff", session.ref, "--stat"),
          },
        );
      }
    }
  }

  readonly #confined: Api = async (method, params, signal) => {
    const call = this.#call;
    const marks = { parent: this.own!.sessionId, viaTools: true };
    if (method === "start") return await call(method, { ...params, ...marks }, signal);
    if (method === "place") {
      return await call(
        method,
        { start: { ...(params as Params<"place">).start, ...marks } } as never,
        signal,
      );
    }
    if (method === "list") {
      const [list, family] = [
        await listSessions(call, params as Params<"list">, signal),
        await this.#descendants(),
      ];
      const sessions = list.sessions.filter(({ sessionId }) =>
        family.some((one) => one.sessionId === sessionId)
      );
      return { sessions, omitted: 0, next: null, stamp: list.stamp } satisfies Result<"list"> as never;
    }
    const { session } = params as { session?: string };
    const reached = session === undefined ? params : { ...params, session: await this.#reach(session) };
    const result = await call(method, reached, signal);
    if (method === "diff" && (params as Params<"diff">).patch) {
      await this.#checkPatch(result as Result<"diff">);
    }
    return result;
  };

  async #descendants(): Promise<Session[]> {
    return descendantsOf(this.own!, (await listSessions(this.#call, { fresh: true, all: true })).sessions)
      .slice(1);
  }

  /** The address, by its id, of a descendant. A prefix names none, since the daemon might take it for a stranger. */
  async #reach(ref: string): Promise<string> {
    if (this.#inReach.has(ref)) return ref;
    const { host, name: typed } = splitRef(ref);
    const found = (await this.#descendants()).find((one) =>
      one.host === host && [one.name, one.sessionId].includes(typed)
    );
    if (!found) {
      throw new Failure(
        "session.not_found",
        `no session "${ref}" descends from ${this.own!.name}, and the tools reach no other`,
        {
          try: acpmux("ls", "--tree"),
        },
      );
    }
    const address = host === null ? found.sessionId : `${host}/${found.sessionId}`;
    this.#inReach.add(address);
    return address;
  }
}
