import { Failure } from "../protocol/failure.ts";

/** An ssh destination that is safe as an argument. */
export interface SshAddress {
  kind: "ssh";
  destination: string;
  port?: number;
}

/** Where a host is reached. */
export type HostAddress = SshAddress | { kind: "websocket"; url: URL };

const SSH_URL = /^ssh:\/\/(?:(\w[\w.@-]*)@)?(?:(\w[\w.-]*)|\[([\da-fA-F:.]+)\])(?::(\d{1,5}))?\/?$/;
const LISTEN = /^(?:(?:(\w[\w.-]*)|\[([\da-fA-F:.]+)\]):)?(\d{1,5})$/;

/** A URL for a message, without its password. */
function quotedUrl(text: string): string {
  return JSON.stringify(text.replace(/:[^:/]*@/, ":…@"));
}

/** Reads a host's URL. An ssh destination can hold no option, space or shell character. */
export function parseHostUrl(text: string): HostAddress {
  const refuse = (why: string) =>
    new Failure(
      "host.url_invalid",
      `cannot use the URL ${quotedUrl(text)}: ${why}`,
    );
  if (text.startsWith("ssh://")) {
    const [, user, name, ip, port] = SSH_URL.exec(text) ?? [];
    const host = name ?? ip;
    if (!host || port !== undefined && (Number(port) < 1 || Number(port) > 65535)) {
      throw refuse(
        'write ssh://[USER@]HOST[:PORT], with letters, digits and . _ - alone, and no leading "-"',
      );
    }
    return {
      kind: "ssh",
      destination: user ? `${user}@${host}` : host,
      port: port ? Number(port) : undefined,
    };
  }
  const url = /^wss?:\/\/[!-~]+$/.test(text) ? URL.parse(text) : null;
  if (!url) throw refuse("write ssh://[USER@]HOST[:PORT], ws://HOST:PORT or wss://HOST:PORT");
  if (url.username || url.password || url.search || url.hash) {
    throw new Failure(
      "host.url_invalid",
      "a WebSocket URL takes no user, query or fragment; give a token with --token",
    );
  }
  return { kind: "websocket", url };
}

/** The `ssh://` URL of a destination as people type it: `[USER@]HOST[:PORT]`, or such a URL itself. */
export function sshUrl(destination: string): string {
  return destination.includes("://") ? destination : `ssh://${destination}`;
}

/** Reads `HOST:PORT`, or a bare port for loopback. */
export function parseListenAddress(text: string): { host: string; port: number } {
  const [, name, ip, port] = LISTEN.exec(text) ?? [];
  if (port === undefined || Number(port) > 65535) {
    throw new Failure("listen.address_invalid", `cannot listen on ${JSON.stringify(text)}: write HOST:PORT`, {
      try: "acpmux daemon listen 127.0.0.1:47811",
    });
  }
  return { host: name ?? ip ?? "127.0.0.1", port: Number(port) };
}

/** Reads the address at which browsers reach the page, and gives its origin. */
export function parsePageUrl(text: string): string {
  const url = URL.parse(text);
  const isSecure = url?.protocol === "https:" || url?.protocol === "http:" && isLoopback(url.hostname);
  if (url && isSecure && url.href === `${url.origin}/` && /^[\w.:[\]-]+$/.test(url.host)) return url.origin;
  const why = isSecure
    ? "it needs a name or a port of its own, with no path, since other pages there could use its key"
    : "write https://NAME, since a browser keeps a key only for an https page or one on loopback";
  throw new Failure(
    "web.url_invalid",
    `the page cannot be at ${quotedUrl(text)}: ${why}`,
    {
      try: "acpmux web --help",
    },
  );
}

/** `HOST:PORT`, as a URL has it. */
export function joinAddress(host: string, port: number): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

/** Whether a host name or address can only mean this machine. */
export function isLoopback(host: string): boolean {
  return /^(localhost|\[?::1\]?|(::ffff:)?127(\.\d{1,3}){3})$/i.test(host);
}
