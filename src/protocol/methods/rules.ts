/** The methods about permission rules. Those that name no session are about the machine's, or a folder's. */
import * as z from "zod";
import { method } from "../declare_method.ts";
import * as s from "../shapes.ts";

const where = { cwd: s.path.optional() };
const enforcement = {
  /** The harnesses for which a deny or ask rule cannot be relied on, and a sentence for each cause. */
  unenforced: z.array(z.string()),
  warnings: z.array(z.string()),
};
const listed = z.array(z.object({
  decision: z.string(),
  rule: z.string(),
  scope: z.string(),
  /** The folder or the preset that has it. */
  of: z.string().optional(),
}));
const change = { ...where, rules: s.rules, relay: s.human.optional() };
const changed = z.object({
  rules: listed,
  ...enforcement,
  /** The sessions in a turn, whose agents get the change for what they do unasked only with their next prompt. */
  later: z.array(s.ref),
});

export const RULE_METHODS = {
  rules: method({
    description: "Lists the rules in force for a session or in a folder, or else all of the config's",
    access: "read",
    route: "session or host",
    retry: "safe",
    params: where,
    result: z.object({ rules: listed, ...enforcement }),
  }),

  rule_check: method({
    description: "Says what would happen to an act, which is written as a rule without wildcards is",
    access: "inspect",
    route: "session or host",
    retry: "safe",
    params: { ...where, act: z.string() },
    result: s.ruling.extend({ policy: s.policy, ...enforcement }),
  }),

  rule_suggest: method({
    description: "Proposes the allow rules that would cover a waiting request from now on",
    access: "inspect",
    route: "session",
    retry: "safe",
    params: { id: s.word.optional() },
    result: z.object({ id: z.string(), rules: z.array(z.string()), folder: z.string().nullable() }),
  }),

  rule_add: method({
    description: "Adds rules, and answers the waiting requests that they decide",
    // Who may widen depends on the session, so the handlers of this method and the next check that.
    access: "drive",
    route: "session or host",
    // A late repeat could undo somebody's narrowing.
    retry: "unsafe",
    relaysHuman: true,
    params: change,
    result: changed,
  }),

  rule_remove: method({
    description: "Removes those of the rules that the scope has",
    access: "drive",
    route: "session or host",
    retry: "unsafe",
    relaysHuman: true,
    params: change,
    result: changed,
  }),
};
