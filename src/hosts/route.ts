import type { HostSummary } from "../protocol/methods.ts";

/** How a person here gets a command to run on a host. */
export interface HostRoute {
  name: string;
  /** Null for a WebSocket host: ssh is never assumed there. `csh` is set once a dial has met csh or tcsh. */
  ssh: { options: string[]; destination: string; csh?: boolean } | null;
  /** acpmux, as the host's non-interactive shell finds it and with the daemon's home. */
  program: string[];
  /** Its acpmux is the first release, which lacks the later flags and commands. */
  firstRelease?: boolean;
  /** As of the last handshake. A refusal's own `servedAs` counts before it. */
  servedAs: "peer" | "remote" | null;
}

/** The route of a host as a client has heard of it. */
export function routeTo({ name, route, servedAs }: HostSummary): HostRoute {
  return { name, servedAs, ...route };
}
