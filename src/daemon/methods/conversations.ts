/** The agents' own conversations on this machine. */
import { listConversations } from "../../agents/conversations.ts";
import { type Environment, environmentFor, type Launch } from "../../agents/environment.ts";
import { allHarnesses, type Harness, harnessNamed, programOf } from "../../agents/harnesses.ts";
import { may } from "../../guard/authority.ts";
import { Roots } from "../../guard/roots.ts";
import { mayGive } from "../../guard/start_check.ts";
import { Failure } from "../../protocol/failure.ts";
import type { Params, Result } from "../../protocol/methods.ts";
import { realPath, resolveForWrite } from "../../system/paths.ts";
import type { Request } from "../services.ts";

/** How an agent is run to ask it for its list. No session is opened, so its folder's settings are never loaded. */
export function listingLaunch(harness: Harness, env: Environment, { home, signal }: Request): Launch {
  return { harness, env, cwd: realPath(home.user) ?? "/", home: home.path, untrustedFolder: true, signal };
}

/** The harnesses whose programs are found. */
export function installedHarnesses(env: Environment, { config }: Request): Harness[] {
  return allHarnesses(config.current).filter((harness) => programOf(harness, env.PATH ?? ""));
}

/** Whether this caller may know of a conversation in this folder. */
export function maySeeFolder(cwd: string, { principal, config, home }: Request): boolean {
  if (may(principal, "anyFolder")) return true;
  const place = cwd.startsWith("/") ? resolveForWrite(cwd) : null;
  return place !== null && new Roots(config.current.webRoots, home).contain(place);
}

/** Lists one agent's conversations, or those of all that are installed. */
export async function conversations(
  params: Params<"conversations">,
  request: Request,
): Promise<Result<"conversations">> {
  const env = await environmentFor(mayGive(request.principal, "shellEnv") ? params.shellEnv : undefined);
  const named = params.harness === undefined
    ? undefined
    : harnessNamed(params.harness, request.config.current);
  const unlisted: Result<"conversations">["unlisted"] = [];
  const lists = await Promise.all(
    (named ? [named] : installedHarnesses(env, request)).map(async (harness) => {
      const { name } = harness;
      try {
        const list = await listConversations(listingLaunch(harness, env, request));
        if (!list) {
          const message =
            `${name} cannot list its conversations; --resume takes an id that its own program shows`;
          throw new Failure("agent.unsupported", message, { harness: name });
        }
        if (!list.complete) {
          unlisted.push({
            harness: name,
            reason: "agent.timeout",
            message: `${name} has more than are listed`,
          });
        }
        return list.conversations;
      } catch (error) {
        if (named) throw error;
        const { reason, message } = Failure.from(error);
        unlisted.push({ harness: name, reason, message });
        return [];
      }
    }),
  );
  const visible = new Map<string, boolean>();
  const isVisible = (cwd: string) =>
    visible.get(cwd) ?? visible.set(cwd, maySeeFolder(cwd, request)).get(cwd);
  const timeOf = ({ updatedAt }: { updatedAt: string | null }) => Date.parse(updatedAt ?? "") || 0;
  return {
    conversations: lists.flat().filter(({ cwd }) => isVisible(cwd)).sort((a, b) => timeOf(b) - timeOf(a))
      .map((found) => ({
        ...found,
        ref: request.sessions.holderOf(found.harness, found.id)?.spec.name ?? null,
      })),
    unlisted: unlisted.sort((a, b) => a.harness.localeCompare(b.harness)),
  };
}
