/// <reference lib="webworker" />
/** The service worker: it shows push messages, and keeps the page's files for when the daemon cannot be reached. */
import { sessionPath } from "./paths.ts";

declare const self: ServiceWorkerGlobalScope;

const FILES = ["/", "/page.js", "/page.css", "/icon.png"];
const CACHE = "page";
/** After this long without an answer, the kept file is used. */
const SLOW_MS = 4000;

self.addEventListener("install", (event) => {
  event.waitUntil(caches.open(CACHE).then((cache) => cache.addAll(FILES)).then(() => self.skipWaiting()));
});
self.addEventListener("activate", (event) => event.waitUntil(self.clients.claim()));

self.addEventListener("fetch", (event) => {
  const { pathname } = new URL(event.request.url);
  if (FILES.includes(pathname)) event.respondWith(freshOrKept(pathname));
});

async function freshOrKept(path: string): Promise<Response> {
  const cache = await caches.open(CACHE);
  const fresh = fetch(path).then(async (response) => {
    if (response.ok) await cache.put(path, response.clone());
    return response;
  });
  const slow = new Promise<undefined>((resolve) => setTimeout(resolve, SLOW_MS));
  const answer = await Promise.race([fresh.catch(() => undefined), slow]);
  // A proxy whose daemon is down answers with a page of its own.
  return answer && answer.status < 500 ? answer : await cache.match(path) ?? await fresh;
}

self.addEventListener("push", (event) => {
  let told: Record<string, unknown> = {};
  try {
    told = { ...event.data?.json() };
  } catch {
    // A browser ends a subscription whose messages show nothing.
  }
  const { title = "acpmux", body = "", session } = told;
  event.waitUntil(self.registration.showNotification(String(title), {
    body: String(body),
    icon: "/icon.png",
    // A session's next message takes the place of its last, and still rings.
    ...{ tag: String(session ?? "acpmux"), renotify: true },
    data: typeof session === "string" ? sessionPath(session) : "#/",
  }));
});

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  const place = String(event.notification.data);
  event.waitUntil(
    self.clients.matchAll({ type: "window" }).then(([open]) => {
      open?.postMessage(place);
      return open ? open.focus() : self.clients.openWindow(`/${place}`);
    }),
  );
});
