import { signal } from "@preact/signals";
import { routeOf } from "../paths.ts";

export const route = signal(routeOf(location.hash));

addEventListener("hashchange", () => route.value = routeOf(location.hash));

export function go(path: string): void {
  location.hash = path;
}
