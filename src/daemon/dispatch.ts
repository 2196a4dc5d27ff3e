/** Answers a request as its method's declaration says: schema, access, lease, then this daemon or a host. */
import { checkAccess, failureFor } from "../guard/access.ts";
import { isElsewhere, may, type Principal } from "../guard/authority.ts";
import { withRemedy } from "../hint/remedies.ts";
import type { Host } from "../hosts/host.ts";
import { Failure } from "../protocol/failure.ts";
import { type Api, type Method, METHODS, type Params, type Result, SCHEMAS } from "../protocol/methods.ts";
import type { RULE_METHODS } from "../protocol/methods/rules.ts";
import { loadPart } from "../sessions/daemon_context.ts";
import { Reader } from "../protocol/reader.ts";
import { Encoded } from "../protocol/rpc.ts";
import { parseParams } from "../protocol/shapes.ts";
import { ADMIN_HANDLERS } from "./methods/admin.ts";
import { FLEET_HANDLERS } from "./methods/fleet.ts";
import { HEALTH_HANDLERS } from "./methods/health.ts";
import { SESSION_HANDLERS } from "./methods/session.ts";
import { saveOutgoing } from "./temporary_files.ts";
import { startForHost } from "./methods/start_plan.ts";
import { start } from "./methods/start.ts";
import { type Destination, destinationOf, paramsForHost } from "./routing.ts";
import type { Answer, Handlers, Request, Services } from "./services.ts";

/** The code for rules is loaded when one of its methods is first called. */
function onDemand<M extends keyof typeof RULE_METHODS>(method: M) {
  return async (params: Params<M>, request: Request): Promise<Answer<M>> =>
    (await loadPart(() => import("./methods/rules.ts"))).RULE_HANDLERS[method](params, request);
}

const HANDLERS: Handlers<Method> = {
  start,
  rules: onDemand("rules"),
  rule_check: onDemand("rule_check"),
  rule_suggest: onDemand("rule_suggest"),
  rule_add: onDemand("rule_add"),
  rule_remove: onDemand("rule_remove"),
  ...SESSION_HANDLERS,
  ...FLEET_HANDLERS,
  ...HEALTH_HANDLERS,
  ...ADMIN_HANDLERS,
};

/** Makes a call wherever it is routed. */
type Routed<M extends Method> = (params: Params<M>, signal: AbortSignal) => Promise<Answer<M>>;
type LeaseHolders<Some extends Method> = {
  [M in Some]: (params: Params<M>, request: Request, call: Routed<M>) => Promise<Answer<M>>;
};
type LeasedMethod = { [M in Method]: true extends typeof METHODS[M]["leased"] ? M : never }[Method];

/** How each method that is declared as `leased` is run under its lease. */
const LEASE_HOLDERS: Partial<LeaseHolders<Method>> = {
  start: (params, { leases, principal, signal }, call) =>
    leases.start(params, principal.pid, signal, async (...args) => decode<"start">(await call(...args))),
} satisfies LeaseHolders<LeasedMethod>;

/** What this daemon fills in before it forwards a call. */
const FOR_HOST: { [M in Method]?: (params: Params<M>, host: Host, request: Request) => Promise<Params<M>> } =
  {
    start: startForHost,
  };

function decode<M extends Method>(answer: Answer<M>): Result<M> {
  return answer instanceof Encoded ? answer.decode() : answer;
}

/** The daemon's methods for a caller in its own process. `defaultSignal` is for the calls that give none. */
export function apiFor(services: Services, principal: Principal, defaultSignal: AbortSignal): Api {
  return async (method, params, signal = defaultSignal) =>
    decode(await dispatch(method, params, { ...services, principal, reader: Reader.CURRENT, signal }));
}

/** Answers one request. A failure comes back as its caller may hear it, with the command that helps. */
export async function dispatch<M extends Method>(
  method: M,
  unparsed: unknown,
  request: Request,
): Promise<Answer<M>> {
  const { principal } = request;
  const params = parseParams(SCHEMAS[method].params, unparsed);
  const destination = destinationOf(method, params);
  let host: Host | undefined;
  let sent = params;
  try {
    checkAccess(principal, method, destination.host !== undefined);
    host = destination.forward ? request.hosts.named(destination.host) : undefined;
    if (host) sent = await FOR_HOST[method]?.(params, host, request) ?? params;
    const call: Routed<M> = async (params, signal) =>
      host
        ? await host.call(method, paramsForHost(method, params, principal), signal)
        : await HANDLERS[method](params, signal === request.signal ? request : { ...request, signal });
    const underLease = may(principal, "lease") ? LEASE_HOLDERS[method] : undefined;
    return await (underLease ? underLease(sent, request, call) : call(sent, request.signal));
  } catch (error) {
    const failure = Failure.from(error);
    if (failure !== error) request.log(`${method}: ${error instanceof Error ? error.stack : error}`);
    const shown = failureFor(principal, failure);
    if (shown !== failure) request.log(`${method} by a ${principal.servedAs} caller: ${failure.message}`);
    const attempt = {
      method,
      params,
      sent,
      harnesses: failure.reason === "agent.auth_required" ? request.config.current.harnesses : undefined,
      saveSecrets: (secrets: object) => saveOutgoing(request.home, secrets),
      route: host?.route,
      relayed: isElsewhere(principal),
      human: principal.human,
    };
    throw withRemedy(withSessionElsewhere(shown, destination, request), attempt);
  }
}

/** A name that is not known here may be a host's session, typed without its `HOST/`. */
function withSessionElsewhere(
  failure: Failure,
  { host, session }: Destination,
  { principal, hosts }: Request,
): Failure {
  const missingHere = failure.reason === "session.not_found" && host === undefined;
  if (!missingHere || session === undefined || !may(principal, "reachHosts")) return failure;
  const meant = hosts.all().flatMap((host) => host.sessions()).find(({ name }) =>
    name === session.split(":").at(-1)
  );
  return meant
    ? failure.withFacts(failure.facts, `there is no session "${session}" here; did you mean "${meant.ref}"?`)
    : failure;
}
