/** One client's connection: who it is, what it understands, and which server answers each of its messages. */
import * as z from "zod";
import { ACP_INITIALIZE_RESULT, AcpServer, showsQuestions } from "../acp/server.ts";
import { authenticateLink, authenticateLocal } from "../guard/authenticate.ts";
import { may, type Principal } from "../guard/authority.ts";
import type { Channel } from "../protocol/channel.ts";
import { Failure } from "../protocol/failure.ts";
import { FEATURES } from "../protocol/features.ts";
import { type Method, methodNamed, METHODS } from "../protocol/methods.ts";
import { Reader } from "../protocol/reader.ts";
import { Rpc } from "../protocol/rpc.ts";
import { human, parseParams } from "../protocol/shapes.ts";
import { VERSION } from "../protocol/version.ts";
import { buildId } from "../system/self.ts";
import { apiFor, dispatch } from "./dispatch.ts";
import type { Services } from "./services.ts";

const HEARTBEAT_MS = 3000;

/** What a client may say of itself in `initialize`. */
const initializeParams = z.object({
  _meta: z.object({
    acpmux: z.object({
      /** Believed only on the unix socket, as a first message, and if the process bears it out. */
      human: human.optional(),
      /** It reads events by cursor, and wants no `session/update`. */
      cursors: z.boolean().optional(),
      heartbeat: z.boolean().optional(),
      /** The event types and enum values that it knows beyond the first release's, as `KIND.VALUE`. */
      understands: z.array(z.string()).max(1000).optional(),
      /** The caller's ssh agent, which may be newer than the one that the daemon started with. */
      sshAuthSock: z.string().regex(/^[^\0]+$/).optional(),
    }).optional(),
  }).nullish(),
});

/** What a listener knows of who has connected: the principal that its tokens prove, or a process on the unix socket. */
export type Credentials = { principal: Principal } | { pid: number | null };

/** The principal of a connection, or its refusal. On the unix socket the first message settles that for good. */
function authenticate(credentials: Credentials, method: string, params: unknown): Principal | Failure {
  if ("principal" in credentials) return credentials.principal;
  try {
    if (method === "_acpmux/link") return authenticateLink(credentials.pid);
  } catch (error) {
    return Failure.from(error);
  }
  const said = method === "initialize" ? initializeParams.safeParse(params).data : undefined;
  return authenticateLocal(credentials.pid, said?._meta?.acpmux?.human);
}

/** Serves one connection until it ends. */
export function serveConnection(channel: Channel, credentials: Credentials, services: Services): Rpc {
  let authenticated: Principal | Failure | undefined;
  let reader = Reader.RELEASED;
  let server: AcpServer | undefined;
  let cursors = false;
  let questions = false;
  let heartbeat: ReturnType<typeof setInterval> | undefined;
  const disconnected = new AbortController();

  function initialize(params: unknown, principal: Principal) {
    const said = parseParams(initializeParams, params)._meta?.acpmux ?? {};
    cursors = !!said.cursors;
    questions = showsQuestions(params);
    reader = new Reader(said.understands);
    if (said.heartbeat) {
      heartbeat ??= setInterval(() => channel.congestion() || rpc.notify("_acpmux/alive", {}), HEARTBEAT_MS);
    }
    if (said.sshAuthSock && may(principal, "lendSshAgent")) Deno.env.set("SSH_AUTH_SOCK", said.sshAuthSock);
    const acpmux = {
      version: VERSION,
      build: buildId(),
      servedAs: principal.servedAs,
      human: principal.human,
      capabilities: Object.keys(METHODS),
      features: FEATURES,
      problem: may(principal, "administer") ? services.config.problem?.message : undefined,
    };
    return { ...ACP_INITIALIZE_RESULT, _meta: { acpmux } };
  }

  async function answer(method: Method, params: unknown, principal: Principal, signal: AbortSignal) {
    const request = { ...services, principal, reader, signal, connection: disconnected.signal };
    return reader.answer(method, await dispatch(method, params, request));
  }

  const rpc: Rpc = new Rpc(channel, {
    role: "server",
    lost: () => new Failure("rpc.cancelled", "the client left"),
    handle(wireName, params, signal) {
      const principal = authenticated ??= authenticate(credentials, wireName, params);
      if (principal instanceof Failure) throw principal;
      if (wireName === "initialize") return initialize(params, principal);
      if (wireName === "_acpmux/ping" || wireName === "_acpmux/link" && may(principal, "relay")) return {};
      const method = methodNamed(wireName);
      if (method) return answer(method, params, principal, signal);

      server ??= new AcpServer(rpc, apiFor(services, principal, disconnected.signal), {
        signal: disconnected.signal,
        cursors,
        showsQuestions: () => questions,
        adaptSession: (session) => reader.session(session),
      });
      return server.handle(wireName, params, signal);
    },
  });
  rpc.closed.then(() => {
    clearInterval(heartbeat);
    disconnected.abort(new Failure("rpc.cancelled", "the client left"));
  });
  return rpc;
}
