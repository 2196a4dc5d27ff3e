/** The methods that change this daemon: its hosts, roots, tokens and listener. */
import { parseHostUrl } from "../../config/addresses.ts";
import { rootProblem } from "../../guard/roots.ts";
import { Failure, messageOf } from "../../protocol/failure.ts";
import type { ADMIN_METHODS } from "../../protocol/methods/machine.ts";
import { absolute, expandHome, resolveForWrite } from "../../system/paths.ts";
import { acpmux } from "../../system/shell_words.ts";
import type { Handlers } from "../services.ts";
import { rootsOf, statusOf } from "./health.ts";

export const ADMIN_HANDLERS: Handlers<keyof typeof ADMIN_METHODS> = {
  async hosts({ dial }, { hosts }) {
    // A failure is in the host's summary.
    if (dial !== undefined) await hosts.named(dial).sync().catch(() => {});
    return { hosts: hosts.all().map((host) => host.summary()) };
  },

  async host_add({ name, url, token, peerToken, ca, home }, { config, tokens, hosts }) {
    const { kind } = parseHostUrl(url);
    if (kind === "ssh" && (token ?? peerToken ?? ca) !== undefined) {
      throw new Failure(
        "host.url_invalid",
        "an ssh host takes no token or certificate; for a listener, begin the URL with ws:// or wss://",
      );
    }
    const existing = hosts.all().find((host) => host.name === name) && config.current.peers[name];
    if (existing && existing.url !== url) {
      throw new Failure(
        "host.exists",
        `the host "${name}" is ${existing.url}; remove it first, or pick another name`,
        {
          try: acpmux("host", "rm", name),
        },
      );
    }
    if (config.problem) throw config.problem;
    const stored = tokens.forHost(name, url);
    if (kind !== "ssh") {
      tokens.setHost(name, { url, token: token ?? stored.token, peerToken: peerToken ?? stored.peerToken });
    }
    const entry = { ...existing, url, ...ca && { ca }, ...home && { home } };
    if (JSON.stringify(entry) !== JSON.stringify(existing)) config.edit(["peers", name], entry);
    hosts.reconcile();
    const host = hosts.named(name);
    // An offline host is saved all the same, and its summary says what is wrong.
    await host.sync().catch(() => {});
    return host.summary();
  },

  host_remove({ name }, { config, tokens, hosts }) {
    hosts.named(name);
    config.edit(["peers", name], undefined);
    tokens.setHost(name, undefined);
    return {};
  },

  root_add({ path }, request) {
    const { config, home } = request;
    const refuse = (why: string) => new Failure("root.invalid", `cannot make ${path} a root: ${why}`);
    const spelled = expandHome(path, home.user);
    const place = spelled.startsWith("/") && !spelled.includes("\0") ? resolveForWrite(spelled) : null;
    if (place === null) throw refuse("it is not an absolute path that leads somewhere");
    const problem = rootProblem(place, home);
    if (problem) throw refuse(problem);
    if (config.problem) throw config.problem;
    try {
      Deno.mkdirSync(place, { recursive: true });
    } catch (error) {
      throw refuse(messageOf(error));
    }
    if (!rootsOf(request).paths.includes(place)) {
      const root = path.startsWith("~") ? path : path.includes("..") ? place : absolute(path);
      config.edit(["webRoots", -1], root);
    }
    return { roots: rootsOf(request).entries };
  },

  root_remove({ path }, request) {
    const { config, home } = request;
    const place = (spelling: string) => resolveForWrite(absolute(expandHome(spelling, home.user)));
    const find = () =>
      config.current.webRoots.findIndex((root) =>
        root === path || place(root) && place(root) === place(path)
      );
    if (find() < 0) throw new Failure("root.unknown", `${path} is not a root`, { try: acpmux("root", "ls") });
    for (let index = find(); index >= 0; index = find()) config.edit(["webRoots", index], undefined);
    return { roots: rootsOf(request).entries };
  },

  token({ rotate, peer }, { tokens, listener }) {
    const token = rotate ? tokens.rotate() : tokens.token();
    const peerToken = peer ? tokens.rotatePeer() : undefined;
    if (rotate || peer) listener.disconnect(rotate ? "everyone" : "peers");
    return { token, peerToken };
  },

  async listen({ address }, request) {
    const { config, listener } = request;
    if (config.problem) throw config.problem;
    const before = config.current.websocket;
    try {
      // Bound first, so that an address that does not work is never saved.
      await listener.apply({ ...before, listen: address });
      if (address !== (before.listen ?? null)) config.edit(["websocket", "listen"], address ?? undefined);
    } catch (error) {
      await listener.apply(before).catch(() => {}); // Its own failure is kept as the listener's problem.
      throw error;
    }
    return statusOf(request);
  },

  async stop({ endAgents }, { sessions, stop }) {
    const agents = sessions.agentCount();
    if (endAgents) await sessions.endAgents();
    stop();
    return { pid: Deno.pid, agents };
  },
};
