/** Where a call goes and what a host is sent, by the route that its method declares. */
import { may, type Principal } from "../guard/authority.ts";
import type { Route } from "../protocol/declare_method.ts";
import { type Method, METHODS, type Params } from "../protocol/methods.ts";
import { splitRef } from "../protocol/vocabulary.ts";

/** The host that a call names, whether it is forwarded there, and the session that it names, without `HOST/`. */
export type Destination =
  & { session?: string }
  & ({ forward: true; host: string } | { forward: false; host?: string });

function routeOf(method: Method, { session }: Record<string, unknown>): Exclude<Route, "session or host"> {
  const { route } = METHODS[method];
  return route !== "session or host" ? route : session === undefined ? "host" : "session";
}

/** The destination of a call whose parameters have been parsed. */
export function destinationOf(method: Method, params: Record<string, unknown>): Destination {
  const named = typeof params.host === "string" ? params.host : undefined;
  switch (routeOf(method, params)) {
    case "here":
      return { forward: false };
    case "fleet":
      return { forward: false, host: named };
    case "host":
      return named === undefined ? { forward: false } : { forward: true, host: named };
    case "session": {
      const { host, name: session } = splitRef(String(params.session));
      return host === null ? { forward: false, session } : { forward: true, host, session };
    }
  }
}

/** A forwarded call's parameters. They no longer name the host, since a host does not forward again. */
export function paramsForHost<M extends Method>(
  method: M,
  params: Params<M>,
  principal: Principal,
): Params<M> {
  const [route, { relaysHuman }] = [routeOf(method, params), METHODS[method]];
  const relay = method === "allow" && may(principal, "relayedForAllow") ? "person" : principal.human;
  return {
    ...params,
    ...route === "session" ? { session: destinationOf(method, params).session } : { host: undefined },
    // Whatever the caller put there, the host hears only what this daemon has confirmed.
    ...(relaysHuman || "relay" in params) && { relay },
  };
}
