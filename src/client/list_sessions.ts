import type { Api, Params, Result } from "../protocol/methods.ts";

/** Every page of a list. */
export async function listSessions(
  call: Api,
  params: Params<"list">,
  signal?: AbortSignal,
): Promise<Result<"list">> {
  const list = await call("list", params, signal);
  while (list.next !== null) {
    const { sessions, next } = await call("list", { ...params, after: undefined, offset: list.next }, signal);
    Object.assign(list, { sessions: list.sessions.concat(sessions), next });
  }
  return list;
}
