/** How a method is declared. Dispatch, forwarding, the client and the manual all derive from this. */
import * as z from "zod";
import type { Permission } from "./permissions.ts";
import * as s from "./shapes.ts";

const host = { host: s.name.optional() };

/** The ways in which a call is routed, each with the parameter that it gives the method. */
const ROUTES = {
  /** This daemon answers. */
  here: {},
  /** The session's own daemon answers. `session` is a name, an id or a prefix, after `HOST/` for one elsewhere. */
  session: { session: s.sessionAddress },
  /** The daemon of `host` answers, or this one if none is named. */
  host,
  /** As `session` if one is named, and otherwise as `host`. */
  "session or host": { session: s.sessionAddress.optional(), ...host },
  /** This daemon answers, and its handler asks `host`, or the hosts that it needs, by itself. */
  fleet: host,
};
export type Route = keyof typeof ROUTES;

/** What a method's declaration says besides its schemas. `Parameter` is the name of any of its parameters. */
export interface MethodTraits<Parameter = string> {
  /** One line for the manual. */
  description: string;
  /** The permission that calling it takes. */
  access: Permission;
  route: Route;
  /** Whether a call whose answer was lost may be made again, which may depend on a parameter being given. */
  retry: "safe" | "unsafe" | { safeWith: Parameter };
  /**
   * The parameters that came after the method's first release, which a daemon announces in `initialize`. A caller
   * whose daemon or host has not announced one will `drop` it, or `refuse` the call before it is sent.
   */
  added?: { [Name in Parameter & string]?: "drop" | "refuse" };
  /** When it is forwarded, `relay` is set to the person or editor that this daemon has confirmed, if any. */
  relaysHuman?: boolean;
  /** It makes a session, which the caller's own daemon may hold under a lease, wherever it is routed. */
  leased?: boolean;
  /** The ACP method as which it travels to a host, so that a host of any version understands it. */
  travelsAs?: "session/new";
}

/** Declares a method. A parameter that it does not list is refused. */
export function method<
  R extends Route,
  P extends z.ZodRawShape,
  Result extends z.ZodType,
  const Leased extends boolean = false,
>(declaration: MethodTraits<NoInfer<keyof P>> & { route: R; params: P; result: Result; leased?: Leased }) {
  const { route, params } = declaration;
  const shape: typeof ROUTES[R] & P = Object.assign({}, ROUTES[route], params);
  const traits: MethodTraits<keyof P> & { leased?: Leased } = declaration;
  return { ...traits, params: z.strictObject(shape), result: declaration.result };
}
