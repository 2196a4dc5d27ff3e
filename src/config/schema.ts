import * as z from "zod";
import { messageOf } from "../protocol/failure.ts";
import { MAX_RULES } from "../protocol/limits.ts";
import { parseRule } from "../protocol/rule_syntax.ts";
import type { Decision } from "../protocol/vocabulary.ts";
import {
  environment,
  globs,
  name,
  policy,
  setupCommand,
  systemPrompt,
  tagKey,
  tagValue,
  word,
} from "../protocol/shapes.ts";
import { durationMs } from "../system/duration.ts";
import { mcpServers } from "./mcp_servers.ts";
import { parseHostUrl, parseListenAddress, parsePageUrl } from "./addresses.ts";

/** A string that `parse` accepts. */
function parsedBy(parse: (text: string) => unknown) {
  return z.string().superRefine((text, context) => {
    try {
      parse(text);
    } catch (error) {
      context.addIssue({ code: "custom", message: messageOf(error) });
    }
  });
}

const argv = z.array(z.string().regex(/^[^\0]*$/)).refine(([program]) => !!program, "name the program first");
const place = z.string().regex(/^(\/|~\/|~$)[^\0]*$/, "write an absolute path, or one that starts with ~/");

const rulesThat = (decision: Decision) =>
  z.array(parsedBy((text) => parseRule(text, decision))).max(MAX_RULES).optional();
const rules = z.strictObject({ allow: rulesThat("allow"), ask: rulesThat("ask"), deny: rulesThat("deny") });

const harness = z.strictObject({
  argv: argv.optional(),
  env: environment.optional(),
  askingModes: z.array(word).optional(),
  login: argv.optional(),
  native: argv.optional(),
});

const preset = z.strictObject({
  description: z.string().optional(),
  harness: name.optional(),
  model: word.optional(),
  effort: word.optional(),
  policy: policy.optional(),
  rules: rules.optional(),
  tags: z.record(tagKey, tagValue).optional(),
  env: environment.optional(),
  mcpServers: mcpServers.optional(),
  additionalDirectories: z.array(place).optional(),
  systemPrompt: systemPrompt.optional(),
  questions: z.boolean().optional(),
  copy: globs.optional(),
  setup: setupCommand.optional(),
});

const tls = z.strictObject({ cert: z.string().min(1), key: z.string().min(1) }).optional();

const web = z.strictObject({
  listen: parsedBy(parseListenAddress).nullable().optional(),
  url: parsedBy(parsePageUrl).optional(),
  allowInsecureNetwork: z.boolean().default(false),
  allowLoopbackPush: z.boolean().default(false),
  tls,
});

const websocket = z.strictObject({
  listen: parsedBy(parseListenAddress).nullable().optional(),
  allowedHosts: z.array(z.string()).default([]),
  allowInsecureNetwork: z.boolean().default(false),
  tls,
});

const peer = z.strictObject({ url: parsedBy(parseHostUrl), ca: place.optional(), home: place.optional() });
export type PeerEntry = z.infer<typeof peer>;

/** The config file. */
export const configSchema = z.strictObject({
  defaultHarness: name.optional(),
  permissionPolicy: policy.default("ask"),
  rules: rules.default({}),
  folderRules: z.record(place, rules).default({}),
  harnesses: z.record(name, harness).default({}),
  presets: z.record(name, preset).default({}),
  webRoots: z.array(place).default([]),
  peerPolicies: z.array(policy).default(["ask", "deny-all"]),
  remoteHarnesses: z.array(name).default([]),
  websocket: websocket.prefault({}),
  web: web.prefault({}),
  peers: z.record(name, peer).default({}),
  sleepAfter: z.string().refine(
    (text) => text === "off" || durationMs(text) !== undefined,
    'write a time such as "30m" or "2h", or "off"',
  ).default("30m"),
  familyLimits: z.strictObject({ depth: z.int().min(1).default(3), sessions: z.int().min(1).default(32) })
    .prefault({}),
  notifyCommand: argv.optional(),
});
export type Config = z.infer<typeof configSchema>;

/** The keys that the object at `path` may have. */
export function keysAt(path: readonly PropertyKey[]): string[] {
  if (path.length === 0) return Object.keys(configSchema.shape);
  if (path[0] === "folderRules" || path[0] === "rules" || path[2] === "rules") {
    return Object.keys(rules.shape);
  }
  if (path[0] === "familyLimits") return ["depth", "sessions"];
  if (path[0] === "websocket") return path.length === 1 ? Object.keys(websocket.shape) : ["cert", "key"];
  if (path[0] === "web") return path.length === 1 ? Object.keys(web.shape) : ["cert", "key"];
  return Object.keys((path[0] === "peers" ? peer : path[0] === "presets" ? preset : harness).shape);
}
