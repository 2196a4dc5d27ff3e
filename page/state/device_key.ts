/** This browser's key. It is made here, cannot be exported, and belongs to this origin alone, port included. */
import { Failure } from "../../src/protocol/failure.ts";
import { BASE64URL, DEVICE_KEY, loginText } from "../../src/protocol/page_login.ts";

const STORE = "keys";
const NAME = "device";
const POST_TIMEOUT_MS = 10_000;

function settled<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

async function loadKeys(): Promise<{ privateKey: CryptoKey; key: string }> {
  const fresh = await crypto.subtle.generateKey(DEVICE_KEY, false, ["sign"]);
  const opening = indexedDB.open("acpmux");
  // It is stored as the database is made, so that two tabs get the same one.
  opening.onupgradeneeded = () => opening.result.createObjectStore(STORE).add(fresh, NAME);
  const store = (await settled(opening)).transaction(STORE).objectStore(STORE);
  const { privateKey, publicKey }: CryptoKeyPair = await settled(store.get(NAME));
  return {
    privateKey,
    key: new Uint8Array(await crypto.subtle.exportKey("raw", publicKey)).toBase64(BASE64URL),
  };
}

let keys: ReturnType<typeof loadKeys> | undefined;

async function post(path: string, fields: object): Promise<Record<string, unknown>> {
  const { key } = await (keys ??= loadKeys());
  const body = JSON.stringify({ ...fields, key });
  const answer: Record<string, unknown> = await fetch(path, {
    method: "POST",
    body,
    signal: AbortSignal.timeout(POST_TIMEOUT_MS),
  })
    .then((response) => {
      if (response.status !== 403) return response.json();
      const data = { reason: "web.url_invalid", try: `acpmux web --url ${location.origin}` };
      return { error: { message: "the daemon does not know this address", data } };
    }).catch(() => {
      throw new Failure("daemon.disconnected", "the daemon cannot be reached");
    });
  if (answer.error) throw Failure.fromWire(answer.error, "internal");
  return answer;
}

/** Has the daemon take this browser's key. */
export async function pair(code: string, name: string): Promise<void> {
  await post("/pair", { code, name });
  // Otherwise a browser that is short of room may throw the key away.
  navigator.storage?.persisted().then((kept) =>
    kept || "userAgentData" in navigator && navigator.storage.persist()
  );
}

/** What shows the daemon, once, that a connection is this browser's. */
export async function proof(): Promise<string> {
  const challenge = String((await post("/challenge", {})).challenge);
  const signature = await crypto.subtle.sign(
    DEVICE_KEY,
    (await keys!).privateKey,
    loginText(location.origin, challenge),
  );
  return `${challenge}.${new Uint8Array(signature).toBase64(BASE64URL)}`;
}
