import type { Params } from "../../protocol/methods.ts";
import { POLICIES, SET_KEYS } from "../../protocol/vocabulary.ts";
import { inertLine } from "../../system/inert_text.ts";
import { command } from "../framework/command.ts";
import { checkChoice } from "../framework/parse.ts";
import { parsePair, SESSION } from "../framework/values.ts";

export const set = command({
  brief: "Change a session's model, effort, mode, policy, sharing or tags",
  description:
    "Anyone may narrow the policy or set an asking mode. Widening either takes a person at a terminal on " +
    "the session's own machine. tag.KEY= removes a tag.",
  args: [SESSION, {
    name: "K=V",
    brief: `One of ${SET_KEYS.join(", ")}, with its value`,
    variadic: true,
    complete: "setting",
  }],
  examples: [
    ["acpmux set review model=opus effort=high", "Think harder from the next turn on"],
    ["acpmux set box/api policy=deny-all tag.state=paused", "Narrow it, and label it"],
  ],
  async run(context, _flags, [ref, ...pairs]) {
    const change: Record<string, unknown> = { session: context.session(ref) };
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
    const { session } = await context.daemon.call("set", change as Params<"set">);
    context.print(session, () => inertLine(`${session.ref}: ${pairs.join(" ")}`));
  },
});
