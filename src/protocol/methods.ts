/** Every `_acpmux/` method, and the types that its declaration implies. The client imports only the types. */
import type * as z from "zod";
import { CODE_METHODS } from "./methods/code.ts";
import { FLEET_METHODS } from "./methods/fleet.ts";
import { ADMIN_METHODS, HEALTH_METHODS } from "./methods/machine.ts";
import { MANY_METHODS } from "./methods/many.ts";
import { RULE_METHODS } from "./methods/rules.ts";
import { SCREEN_METHODS } from "./methods/screens.ts";
import { SESSION_METHODS } from "./methods/session.ts";
import { START_METHODS } from "./methods/start.ts";
import { WEB_METHODS } from "./methods/web.ts";

export type { HarnessSummary, HostSummary } from "./machine_shapes.ts";
export type { SearchHit } from "./methods/fleet.ts";
export type { TypedCommand } from "./shapes.ts";

export const METHODS = {
  ...START_METHODS,
  ...SESSION_METHODS,
  ...SCREEN_METHODS,
  ...RULE_METHODS,
  ...CODE_METHODS,
  ...FLEET_METHODS,
  ...MANY_METHODS,
  ...HEALTH_METHODS,
  ...ADMIN_METHODS,
  ...WEB_METHODS,
};

export type Method = keyof typeof METHODS;
export type Params<M extends Method> = z.infer<typeof METHODS[M]["params"]>;
export type Result<M extends Method> = z.infer<typeof METHODS[M]["result"]>;
export type Start = Params<"start">;

/** The declarations, typed so that code which is generic in the method gets that method's own types. */
export const SCHEMAS = METHODS as {
  [M in Method]: { params: z.ZodType<Params<M>>; result: z.ZodType<Result<M>> };
};

/** Calls a daemon's methods, in its own process or over a connection. */
export type Api = <M extends Method>(
  method: M,
  params: Params<M>,
  signal?: AbortSignal,
) => Promise<Result<M>>;

/** The method that a wire name means, if any. */
export function methodNamed(wireName: string): Method | undefined {
  const name = wireName.startsWith("_acpmux/") ? wireName.slice("_acpmux/".length) : "";
  return Object.hasOwn(METHODS, name) ? name as Method : undefined;
}
