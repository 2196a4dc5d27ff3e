import { checkAccess, failureFor } from "../guard/access.ts";
import { withRemedy } from "../hint/remedies.ts";
import type { Host } from "../hosts/host.ts";
import { Failure } from "../protocol/failure.ts";
import { type Method, METHODS, type Params } from "../protocol/methods.ts";
import { parseParams } from "../protocol/shapes.ts";
import { splitRef } from "../protocol/vocabulary.ts";
import { ADMIN_METHODS } from "./methods/admin.ts";
import { FLEET_METHODS } from "./methods/fleet.ts";
import { HEALTH_METHODS } from "./methods/health.ts";
import { SESSION_METHODS } from "./methods/session.ts";
import { start } from "./methods/start.ts";
import type { Answer, Handlers, Request } from "./services.ts";

type Ref = ReturnType<typeof splitRef>;

const HANDLERS: Handlers<Method> = {
  start,
  ...SESSION_METHODS,
  ...FLEET_METHODS,
  ...HEALTH_METHODS,
  ...ADMIN_METHODS,
};

/** A name that is not known here may be a host's session, typed without its `HOST/`. */
function withSessionElsewhere(failure: Failure, ref: Ref | undefined, { caller, hosts }: Request): Failure {
  if (failure.reason !== "session.not_found" || ref?.host !== null || caller.class !== "local") {
    return failure;
  }
  const meant = hosts.all().flatMap((host) => host.sessions()).find(({ name }) =>
    name === ref.name.split(":").at(-1)
  );
  return meant
    ? failure.withFacts(failure.facts, `there is no session "${ref.name}" here; did you mean "${meant.ref}"?`)
    : failure;
}

/** Answers one request: schema, guard, then this daemon or the host that it names. */
export async function dispatch<M extends Method>(
  method: M,
  raw: unknown,
  request: Request,
): Promise<Answer<M>> {
  const params = parseParams<Record<string, unknown>>(METHODS[method].params, raw);
  const ref = typeof params.session === "string" ? splitRef(params.session) : undefined;
  const hostName = ref?.host ?? params.host as string | undefined;
  let host: Host | undefined;
  try {
    checkAccess(request.caller, method, hostName !== undefined);
    // The fleet's methods combine hosts themselves.
    if (hostName === undefined || method in FLEET_METHODS) {
      return await HANDLERS[method](params as Params<M>, request);
    }
    host = request.hosts.named(hostName);
    const forwarded: Record<string, unknown> = {
      ...params,
      host: undefined,
      ...ref && { session: ref.name },
    };
    // Whatever the caller put there, the host hears only what this daemon has confirmed.
    if ("relay" in METHODS[method].params.shape) forwarded.relay = request.caller.human;
    return await host.call(method, forwarded as Params<M>, request.signal);
  } catch (error) {
    const failure = Failure.from(error);
    if (failure !== error) request.log(`${method}: ${error instanceof Error ? error.stack : error}`);
    const told = failureFor(request.caller, failure);
    if (told !== failure) request.log(`${method} by a remote caller: ${failure.message}`);
    const { class: callerClass, human } = request.caller;
    const attempt = { method, params, route: host?.route, relayed: callerClass !== "local", human };
    throw withRemedy(withSessionElsewhere(told, ref, request), attempt);
  }
}
