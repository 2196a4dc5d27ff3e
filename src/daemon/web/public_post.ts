/** Posting to an address that a device has named, which must not become a way into this machine's network. */
import { lookup } from "node:dns/promises";
import { request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { BlockList, isIP } from "node:net";
import { isLoopback } from "../../config/addresses.ts";
import { Failure } from "../../protocol/failure.ts";

const TIMEOUT_MS = 15_000;

function ranges(family: "ipv4" | "ipv6", subnets: string): BlockList {
  const list = new BlockList();
  for (const [network, bits] of subnets.split(" ").map((subnet) => subnet.split("/"))) {
    list.addSubnet(network!, Number(bits), family);
  }
  return list;
}

/** From IANA's registries of special-purpose addresses. Of IPv6, only global unicast can be public. */
const SPECIAL_V4 = ranges(
  "ipv4",
  "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 " +
    "192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
);
const GLOBAL_V6 = ranges("ipv6", "2000::/3");
const SPECIAL_V6 = ranges("ipv6", "2001::/23 2001:db8::/32 2002::/16 3fff::/20");

/** Whether an IP address is one of the open internet. */
export function isPublicAddress(address: string): boolean {
  const family = isIP(address);
  return family === 4
    ? !SPECIAL_V4.check(address, "ipv4")
    : family === 6 && GLOBAL_V6.check(address, "ipv6") && !SPECIAL_V6.check(address, "ipv6");
}

const bare = ({ hostname }: URL) => hostname.replace(/^\[|\]$/g, "");

function refusal(): Failure {
  return new Failure("web.push_refused", "push messages go only to public https addresses");
}

/** @throws {Failure} When the text alone shows that it is not a public https address. */
export function parseEndpoint(text: string, allowLoopback: boolean): URL {
  const url = URL.parse(text);
  if (!url || url.username || url.password) throw refusal();
  const host = bare(url);
  const fits = isLoopback(host)
    ? allowLoopback && /^https?:$/.test(url.protocol)
    : url.protocol === "https:" && (isIP(host) ? isPublicAddress(host) : host.includes("."));
  if (!fits) throw refusal();
  return url;
}

/** Posts to a parsed endpoint, and gives the status. It connects to the address that it has checked, and follows no redirect. */
export async function postPublic(
  url: URL,
  headers: Record<string, string>,
  body: Uint8Array,
): Promise<number> {
  const name = bare(url);
  const found = await lookup(name, { all: true });
  const addresses = found.sort((a, b) => a.family - b.family).map(({ address }) => address);
  if (!addresses[0] || !addresses.every(isLoopback(name) ? isLoopback : isPublicAddress)) throw refusal();
  return await new Promise((resolve, reject) => {
    (url.protocol === "https:" ? secureRequest : plainRequest)({
      ...{ method: "POST", host: addresses[0], port: url.port || undefined, path: url.pathname + url.search },
      servername: isIP(name) ? undefined : name,
      headers: { ...headers, host: url.host },
      agent: false,
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }, (response) => {
      resolve(response.statusCode ?? 0);
      response.destroy();
    }).on("error", reject).end(body);
  });
}
