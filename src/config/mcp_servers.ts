/** MCP servers as users write them, in an agent's own file or in a preset. */
import * as z from "zod";
import { environment } from "../protocol/shapes.ts";

const pairs = (values: Record<string, string> = {}) =>
  Object.entries(values).map(([name, value]) => ({ name, value }));

/** Each agent has further keys of its own, which ACP cannot carry. */
const server = z.looseObject({
  type: z.enum(["stdio", "http", "streamable-http", "streamableHttp", "sse"]).optional(),
  command: z.string().min(1).optional(),
  args: z.array(z.string()).optional(),
  env: environment.optional(),
  url: z.string().min(1).optional(),
  /** Gemini CLI's name for the `url` of an HTTP server. */
  httpUrl: z.string().min(1).optional(),
  headers: z.record(z.string(), z.string()).optional(),
  disabled: z.boolean().optional(),
}).refine(({ command, url, httpUrl }) => !!command !== !!(url ?? httpUrl), "give it a command or a url");

/** The servers by name. */
export const mcpServers = z.record(z.string().min(1), server);

/** The servers as ACP lists them. */
export function toAcpServers(servers: z.infer<typeof mcpServers>): Record<string, unknown>[] {
  return Object.entries(servers).filter(([, { disabled }]) => !disabled).map(
    ([name, { type, command, args = [], env, url, httpUrl, headers }]) =>
      command !== undefined
        ? { name, command, args, env: pairs(env) }
        : { type: type === "sse" ? "sse" : "http", name, url: httpUrl ?? url, headers: pairs(headers) },
  );
}

/** The keys of these servers that `toAcpServers` passes over, as `SERVER.KEY`. */
export function uncarriedKeys(servers: z.infer<typeof mcpServers>): string[] {
  return Object.entries(servers).flatMap(([name, entry]) =>
    Object.keys(entry).filter((key) => !Object.hasOwn(server.shape, key)).map((key) => `${name}.${key}`)
  );
}
