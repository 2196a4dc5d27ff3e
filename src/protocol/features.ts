/** Calling a daemon that may be older than the caller. It lists its `features` in `initialize`. */
import { ADDED_PARAMETERS } from "./client_tables.ts";
import { isGiven } from "./vocabulary.ts";

/** The parameters that came after the first release, as `METHOD.PARAMETER`. */
export const FEATURES = Object.keys(ADDED_PARAMETERS);

/** The names of a call's parameters that a daemon must have announced. */
export function featuresUsed(method: string, params: object): string[] {
  return Object.entries(params).flatMap(([name, value]) =>
    value !== undefined && FEATURES.includes(`${method}.${name}`) ? [name] : []
  );
}

/**
 * The parameters without those that the daemon did not announce.
 * @throws What `refuse` makes of the names of those that cannot be done without. A released daemon would ignore an
 * unknown option of a start in silence.
 */
export function forAnnounced<P extends Record<string, unknown>>(
  method: string,
  params: P,
  announced: string[] | undefined,
  refuse: (names: string[]) => Error,
): P {
  const lacking = featuresUsed(method, params).filter((name) => !announced?.includes(`${method}.${name}`));
  const needed = lacking.filter((name) =>
    ADDED_PARAMETERS[`${method}.${name}`] === "refuse" && isGiven(params[name])
  );
  if (needed.length > 0) throw refuse(needed);
  return { ...params, ...Object.fromEntries(lacking.map((name) => [name, undefined])) };
}
