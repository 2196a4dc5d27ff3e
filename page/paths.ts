/** The addresses of the views. They are fragments, so no name reaches a proxy's log. */

/** A view, and what it shows. `session` is an address that a rename does not change. */
export type Route =
  | { view: "inbox" | "sessions" | "new" | "hosts"; session?: undefined }
  | { view: "conversation" | "changes"; session: string; at?: number; turn?: number };

export function sessionPath(session: string, rest = ""): string {
  return `#/s/${session.split("/").map(encodeURIComponent).join(":")}${rest}`;
}

export function routeOf(hash: string): Route {
  const [path = "", query] = hash.split("?");
  const [, first, session, changes] = path.split("/");
  const number = (name: string) =>
    Number(new URLSearchParams(query).get(name)?.match(/^\d{1,12}$/)) || undefined;
  if (first === "s" && session) {
    return {
      view: changes ? "changes" : "conversation",
      session: session.replace(":", "/"),
      at: number("at"),
      turn: number("turn"),
    };
  }
  return { view: first === "sessions" || first === "new" || first === "hosts" ? first : "inbox" };
}
