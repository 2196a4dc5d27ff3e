/** The methods that only screens call. They are loaded with the first. */
import type { SCREEN_METHODS } from "../../protocol/methods/screens.ts";
import { markRead, reviseQueued, slashCommands } from "../../sessions/for_screens.ts";
import type { LiveSession } from "../../sessions/live_session.ts";
import { bestMatches, listFiles } from "../../workspace/file_search.ts";
import { Git } from "../../workspace/git.ts";
import type { Handlers } from "../services.ts";
import { checkPromptSize, find } from "./session.ts";

/** How long a folder's listing is reused, so that typing one name runs git once. */
const LISTING_CACHE_MS = 3000;

const listings = new WeakMap<LiveSession, Promise<string[]>>();

function filesOf(session: LiveSession): Promise<string[]> {
  let listing = listings.get(session);
  if (!listing) {
    listing = session.environment().then((env) => listFiles(new Git(env), session.spec.cwd))
      .finally(() => setTimeout(() => listings.delete(session), LISTING_CACHE_MS));
    listings.set(session, listing);
  }
  return listing;
}

export const SCREEN_HANDLERS: Handlers<keyof typeof SCREEN_METHODS> = {
  mark_read(params, request) {
    const session = find(params, request);
    markRead(session, params.seq);
    return { session: session.summary };
  },

  commands: (params, request) => ({ commands: slashCommands(find(params, request)) }),

  files: async (params, request) => ({
    files: bestMatches(await filesOf(find(params, request)), params.query),
  }),

  queued_prompt(params, request) {
    const session = find(params, request);
    const revised = reviseQueued(
      session,
      params,
      (content) => checkPromptSize(session.spec.harness, content),
    );
    return { session: session.summary, ...revised };
  },
};
