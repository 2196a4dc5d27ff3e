/** Answers a request as its method's declaration says: schema, access, lease, then this daemon or a host. */
import { checkAccess, failureFor } from "../guard/access.ts";
import { may, type Principal } from "../guard/authority.ts";
import { withRemedy } from "../hint/remedies.ts";
import type { Host } from "../hosts/host.ts";
import { Failure } from "../protocol/failure.ts";
import {
  type Api,
  type Method,
  METHODS,
  type Params,
  type Result,
  SCHEMAS,
  type Start,
} from "../protocol/methods.ts";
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
import { CODE_METHODS } from "../protocol/methods/code.ts";
import { MANY_METHODS } from "../protocol/methods/many.ts";
import { SCREEN_METHODS } from "../protocol/methods/screens.ts";
import { WEB_METHODS } from "../protocol/methods/web.ts";
import { absolute, expandHome, isFolder } from "../system/paths.ts";
import { seemsInRepository } from "../workspace/worktree.ts";
import type { Answer, Handlers, Request, RoutingRequest, Services } from "./services.ts";

/** The code for rules is loaded when one of its methods is first called. */
function onDemand<M extends keyof typeof RULE_METHODS>(method: M) {
  return async (params: Params<M>, request: Request): Promise<Answer<M>> =>
    (await loadPart(() => import("./methods/rules.ts"))).RULE_HANDLERS[method](params, request);
}

const loadWeb = () => loadPart(() => import("./web/handlers.ts"));
const loadCode = () => loadPart(() => import("./code/handlers.ts"));

/** So is the code of a whole group of methods, whose handlers call others. */
function groupOnDemand<M extends Method>(
  methods: Record<M, unknown>,
  load: () => Promise<Handlers<M, RoutingRequest>>,
): Handlers<M> {
  return Object.fromEntries(
    Object.keys(methods).map((method) => [
      method,
      async (params: never, request: Request) => (await load())[method as M](params, routing(request)),
    ]),
  ) as unknown as Handlers<M>;
}

/** The host that each failure of a handler's own call came from. */
const failedOn = new WeakMap<object, Host>();

function routing(request: Request): RoutingRequest {
  const call: Api = async (method, params, signal = request.signal) => {
    const destination = destinationOf(method, params);
    checkAccess(request.principal, method, destination.host !== undefined);
    if (!destination.forward) return decode(await HANDLERS[method](params, { ...request, signal }));
    const host = request.hosts.named(destination.host);
    return await host.call(method, paramsForHost(method, params, request.principal), signal).catch(
      (error) => {
        if (error instanceof Failure && !signal.aborted) failedOn.set(error, host);
        throw error;
      },
    );
  };
  return { ...request, call };
}

/** What is done before a call is made, wherever that is. It returns the parameters to make it with. */
const BEFORE: { [M in Method]?: (params: Params<M>, request: Request) => Promise<Params<M>> } = {
  async start(params, request) {
    const sends = params.sync || params.copy?.length || params.depth !== undefined;
    return sends && may(request.principal, "checkout")
      ? await (await loadCode()).sendWork(params, routing(request))
      : params;
  },
};

const HANDLERS: Handlers<Method> = {
  start,
  ...groupOnDemand(CODE_METHODS, async () => (await loadCode()).CODE_HANDLERS),
  ...groupOnDemand(
    MANY_METHODS,
    async () => (await loadPart(() => import("./offline/handlers.ts"))).MANY_HANDLERS,
  ),
  ...groupOnDemand(
    SCREEN_METHODS,
    async () => (await loadPart(() => import("./methods/screens.ts"))).SCREEN_HANDLERS,
  ),
  ...groupOnDemand(WEB_METHODS, async () => (await loadWeb()).WEB_HANDLERS),
  prune: async (params, request) => await (await loadCode()).prune(params, routing(request)),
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
    // No prompt overtakes one that has waited for the host.
    send: async (params, host, { offline }) => (await offline.outbox?.deliver(host, params.session), params),
  };

function decode<M extends Method>(answer: Answer<M>): Result<M> {
  return answer instanceof Encoded ? answer.decode() : answer;
}

/** The daemon's methods for a caller in its own process. `defaultSignal` is for the calls that give none. */
export function apiFor(services: Services, principal: Principal, defaultSignal: AbortSignal): Api {
  return async (method, params, signal = defaultSignal) =>
    decode(
      await dispatch(method, params, {
        ...services,
        principal,
        reader: Reader.CURRENT,
        signal,
        connection: defaultSignal,
      }),
    );
}

/** Answers one request. A failure comes back as its caller may hear it, with the command that helps. */
export async function dispatch<M extends Method>(
  method: M,
  unparsed: unknown,
  request: Request,
): Promise<Answer<M>> {
  const { principal } = request;
  const params = parseParams(SCHEMAS[method].params, unparsed);
  if (method === "start" && (params as Start).viaTools && may(principal, "localOptions")) {
    const { startInFamily } = await loadPart(() => import("./methods/family_start.ts"));
    const confined = async (start: Start, request: Request) =>
      decode<"start">(await dispatch("start", start, request));
    return await startInFamily(params as Start, routing(request), confined) as Answer<M>;
  }
  const destination = destinationOf(method, params);
  let host: Host | undefined;
  let sent = params;
  try {
    checkAccess(principal, method, destination.host !== undefined);
    const judged = async (params: Params<M>) =>
      (await loadWeb()).judgeDeviceCall(method, params, routing(request));
    const isJudgedHere = may(principal, "relayedForAllow");
    if (isJudgedHere) sent = await judged(params);
    host = destination.forward ? request.hosts.named(destination.host) : undefined;
    const filledIn = host && FOR_HOST[method] ? await FOR_HOST[method](sent, host, request) : sent;
    // What a preset adds is judged too. A refusal here has no remedy that could spell the preset's secrets.
    sent = !isJudgedHere || filledIn === sent ? filledIn : await judged(filledIn).catch((error) => {
      host = undefined;
      throw error;
    });
    const call: Routed<M> = async (params, signal) =>
      host
        ? await host.call(method, paramsForHost(method, params, principal), signal)
        : await HANDLERS[method](params, signal === request.signal ? request : { ...request, signal });
    const underLease = may(principal, "lease") ? LEASE_HOLDERS[method] : undefined;
    const before = BEFORE[method];
    const ready = !before ? sent : await before(sent, request).catch((error) => {
      // That it was on its way to a host says nothing of where this failed.
      host = undefined;
      throw error;
    });
    return await (underLease ? underLease(ready, request, call) : call(ready, request.signal));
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
      route: (host ?? failedOn.get(failure))?.route,
      repositoryHere: (path: string) => repositoryHere(path, params, request),
      relayed: !may(principal, "reachHosts"),
      human: principal.human,
    };
    throw withRemedy(withSessionElsewhere(shown, destination, request), attempt);
  }
}

/** The folder that a start names, if on this machine that is in a repository. */
function repositoryHere(
  cwd: string,
  { shellFolder }: Record<string, unknown>,
  { home }: Request,
): string | undefined {
  const path = expandHome(cwd, home.user);
  if (!path.startsWith("/") && typeof shellFolder !== "string") return undefined;
  const folder = absolute(path, String(shellFolder));
  return isFolder(folder) && seemsInRepository(folder) ? folder : undefined;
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
