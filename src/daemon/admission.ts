import { isLoopback } from "../config/addresses.ts";
import type { Tokens } from "../config/tokens.ts";

/** What the listener knows of a request before it answers. */
export interface UpgradeRequest {
  host?: string;
  origin?: string;
  authorization?: string;
  peerToken?: string;
  /** It came over TLS, or from this machine. */
  confidential: boolean;
}

const IP_LITERAL = /^(\d{1,3}(\.\d{1,3}){3}|\[[\da-f:.]+\])$/;

/** A `Host` header as a URL, if it is well formed. */
export function hostIn(header = "", protocol = "http:"): URL | null {
  return /^[\w.:[\]-]+$/.test(header) ? URL.parse(`${protocol}//${header}`) : null;
}

/** Whether a name means the server at `bound`. DNS rebinding needs a name, so an address is never foreign. */
export function isOwnName(name: string, bound: string): boolean {
  return IP_LITERAL.test(name) || isLoopback(name) || name === bound.toLowerCase();
}

/** The role that a request to the listener gets, or the HTTP status that turns it away. */
export function admit(
  upgrade: UpgradeRequest,
  { bound, allowedHosts }: { bound: string; allowedHosts: string[] },
  tokens: Pick<Tokens, "isToken" | "isPeerToken">,
): "peer" | "remote" | 401 | 403 {
  const listed = (url: URL) =>
    allowedHosts.some((name) => [url.hostname, url.host, url.origin].includes(name.toLowerCase()));
  const host = hostIn(upgrade.host);
  if (!host || !(isOwnName(host.hostname, bound) || listed(host))) return 403;
  if (upgrade.origin !== undefined) {
    const origin = URL.parse(upgrade.origin);
    if (!origin || !(origin.host === host.host || listed(origin))) return 403;
  }
  if (!tokens.isToken(/^Bearer (.+)$/i.exec(upgrade.authorization ?? "")?.[1])) return 401;
  return upgrade.confidential && tokens.isPeerToken(upgrade.peerToken) ? "peer" : "remote";
}
