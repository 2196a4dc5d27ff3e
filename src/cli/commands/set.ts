import type { Params } from "../../protocol/methods.ts";
import { POLICIES, SET_KEYS } from "../../protocol/vocabulary.ts";
import { inertLine } from "../../system/inert_text.ts";
import { command } from "../framework/command.ts";
import { checkChoice } from "../framework/parse.ts";
import type { Context } from "../framework/context.ts";
import { parsePair } from "../framework/values.ts";
import { BULK_FLAGS, isBulk, SESSION_OR_TAG } from "./bulk/flags.ts";

export const set = command({
  brief: "Change a session's model, effort, mode, policy, sharing or tags",
  description:
    "Anyone may narrow the policy or set an asking mode. Widening either takes a person at a terminal on " +
    "the session's own machine. tag.KEY= removes a tag.",
  args: [SESSION_OR_TAG, {
    name: "K=V",
    brief: `One of ${SET_KEYS.join(", ")}, with its value`,
    variadic: true,
    complete: "setting",
  }],
  flags: BULK_FLAGS,
  examples: [
    ["acpmux set review model=opus effort=high", "Think harder from the next turn on"],
    ["acpmux set box/api policy=deny-all tag.state=paused", "Narrow it, and label it"],
  ],
  async run(context, flags, [ref, ...pairs]) {
    const change: Record<string, unknown> = {};
    const tags: Record<string, string | null> = {};
    for (const [key, value] of pairs.map((pair) => parsePair("set", pair))) {
      if (key.startsWith("tag.")) {
        change.tags = Object.assign(tags, { [key.slice("tag.".length)]: value || null });
        continue;
      }
      checkChoice("set", key, SET_KEYS);
      checkChoice(key, value, key === "policy" ? POLICIES : key === "shared" ? ["true", "false"] : undefined);
      change[key] = key === "shared" ? value === "true" : value;
    }
    const act = async (context: Context, address: string) => {
      const { session } = await context.daemon.call("set", { ...change, session: address } as Params<"set">);
      context.print(session, () => inertLine(`${session.ref}: ${pairs.join(" ")}`));
    };
    if (!isBulk(flags)) return await act(context, context.session(ref));
    await (await import("./bulk/bulk.ts")).forEachTagged(context, flags, act);
  },
});
