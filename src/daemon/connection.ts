import * as z from "zod";
import { type Caller, linkCaller, localCaller } from "../guard/caller.ts";
import type { Channel } from "../protocol/channel.ts";
import { Failure } from "../protocol/failure.ts";
import { FEATURES } from "../protocol/features.ts";
import { type Api, methodNamed, METHODS } from "../protocol/methods.ts";
import { Encoded, Rpc } from "../protocol/rpc.ts";
import { parseParams } from "../protocol/shapes.ts";
import { VERSION } from "../protocol/version.ts";
import { buildId } from "../system/self.ts";
import { ACP_INITIALIZE_RESULT, AcpServer } from "../acp/server.ts";
import { dispatch } from "./dispatch.ts";
import type { Services } from "./services.ts";

const HEARTBEAT_MS = 3000;

/** What a client may say of itself in `initialize`. */
const hello = z.object({
  _meta: z.object({
    acpmux: z.object({
      /** Believed only on the unix socket, as a first message, and if the process bears it out. */
      human: z.enum(["person", "editor"]).optional(),
      /** It reads events by cursor, and wants no `session/update`. */
      cursors: z.boolean().optional(),
      heartbeat: z.boolean().optional(),
      /** The caller's ssh agent, which may be newer than the one that the daemon started with. */
      sshAuthSock: z.string().regex(/^[^\0]+$/).optional(),
    }).optional(),
  }).nullish(),
});

/** A listener's proof of who has connected: a class, or on the unix socket a process. */
export type Proof = Caller | { pid: number | null };

/** The daemon's methods for a caller in its own process. `left` is the signal of calls that give none. */
export function apiFor(services: Services, caller: Caller, left: AbortSignal): Api {
  return async (method, params, signal = left) => {
    const answer = await dispatch(method, params, { ...services, caller, signal });
    return answer instanceof Encoded ? answer.decode() : answer;
  };
}

/** Serves one connection until it ends. */
export function serveConnection(channel: Channel, proof: Proof, services: Services): Rpc {
  let caller: Caller | Failure | undefined = "class" in proof ? proof : undefined;
  let server: AcpServer | undefined;
  let cursors = false;
  let heartbeat: ReturnType<typeof setInterval> | undefined;
  const left = new AbortController();

  /** The first message on the unix socket settles the class for good. */
  function classify(method: string, params: unknown): Caller | Failure {
    const pid = proof.pid ?? null;
    try {
      if (method === "_acpmux/link") return linkCaller(pid);
    } catch (error) {
      return Failure.from(error);
    }
    return localCaller(
      pid,
      method === "initialize" ? hello.safeParse(params).data?._meta?.acpmux?.human : undefined,
    );
  }

  function initialize(params: unknown, { class: servedAs, human }: Caller) {
    const said = parseParams(hello, params)._meta?.acpmux ?? {};
    cursors = !!said.cursors;
    if (said.heartbeat) {
      heartbeat ??= setInterval(() => channel.congestion() || rpc.notify("_acpmux/alive", {}), HEARTBEAT_MS);
    }
    if (said.sshAuthSock && human) Deno.env.set("SSH_AUTH_SOCK", said.sshAuthSock);
    const problem = servedAs === "local" ? services.config.problem?.message : undefined;
    const acpmux = {
      version: VERSION,
      build: buildId(),
      servedAs,
      human,
      capabilities: Object.keys(METHODS),
      features: FEATURES,
      problem,
    };
    return { ...ACP_INITIALIZE_RESULT, _meta: { acpmux } };
  }

  const rpc: Rpc = new Rpc(channel, {
    role: "server",
    lost: () => new Failure("rpc.cancelled", "the client left"),
    handle(wireName, params, signal) {
      const who = caller ??= classify(wireName, params);
      if (who instanceof Failure) throw who;
      if (wireName === "initialize") return initialize(params, who);
      if (wireName === "_acpmux/ping" || wireName === "_acpmux/link" && who.class === "peer") return {};
      const method = methodNamed(wireName);
      if (method === "start" && who.class === "local") {
        return services.leases.start(
          parseParams(METHODS.start.params, params),
          who.pid ?? null,
          signal,
          (start, signal) => apiFor(services, who, signal)("start", start),
        );
      }
      if (method) return dispatch(method, params, { ...services, caller: who, signal });

      server ??= new AcpServer(rpc, apiFor(services, who, left.signal), { signal: left.signal, cursors });
      return server.handle(wireName, params, signal);
    },
  });
  rpc.closed.then(() => {
    clearInterval(heartbeat);
    left.abort(new Failure("rpc.cancelled", "the client left"));
  });
  return rpc;
}
