/** How a browser proves its key to the page's listener. */

export const DEVICE_KEY = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };

/** The form of keys, challenges and signatures on the wire. */
export const BASE64URL = { alphabet: "base64url", omitPadding: true } as const;

/** What a device signs. It names the page's origin, so that no other site can pass a signature on. */
export function loginText(origin: string, challenge: string): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`acpmux page login\n${origin}\n${challenge}`);
}
