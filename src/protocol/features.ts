/**
 * The parameters that came after the first release, as `METHOD.PARAMETER`. A daemon refuses a parameter that it
 * does not know, so it lists these in `initialize`, and a caller sends one only where it was listed.
 */
export const FEATURES = ["cancel.promptId", "send.onPermission", "start.lease", "start.startId"];

/** The parameters of a call that a daemon must have announced. */
export function featuresUsed(method: string, params: object): string[] {
  return Object.entries(params).flatMap(([name, value]) =>
    value !== undefined && FEATURES.includes(`${method}.${name}`) ? [name] : []
  );
}

/** The parameters without those that the daemon did not announce. The call then does what it did before they came. */
export function withoutUnannounced<P extends object>(method: string, params: P, announced: string[] = []): P {
  const unknown = featuresUsed(method, params).filter((name) => !announced.includes(`${method}.${name}`));
  return { ...params, ...Object.fromEntries(unknown.map((name) => [name, undefined])) };
}
