/** The MCP server. */
import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { failedWith, Failure } from "../../../protocol/failure.ts";
import { VERSION } from "../../../protocol/version.ts";
import { durationMs } from "../../../system/duration.ts";
import { enclosingSessions } from "../../../system/processes.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Tree } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { parseInputs } from "../../framework/parse.ts";
import { renderFailure } from "../../output/failure.ts";
import type { MemberResult } from "../bulk/results.ts";
import { ToolContext } from "./tool_context.ts";
import { inputOf, MAX_WAIT_SECONDS, type Tool, TOOLS, wordsFor } from "./tools.ts";

/** Clients cut a longer result, or refuse it. */
const PAGE_LENGTH = 20_000;
const LEAST_PAGE_LENGTH = 200;
const STILL_AT_WORK = "The work goes on, so do not send it again. Call wait, and then last.";

type Json = Record<string, unknown>;

/** Serves until the client closes stdin. */
export async function serveTools(context: Context): Promise<void> {
  // A client may give its servers none of its own environment.
  const ownId = context.io.env("ACPMUX_SESSION") || enclosingSessions(Deno.pid)[0];
  const handle = serveStdio(() => {
    const server = new McpServer({ name: "acpmux", version: VERSION });
    for (const [name, tool] of Object.entries(TOOLS)) {
      const config = {
        description: tool.description,
        inputSchema: inputOf(tool),
        annotations: { readOnlyHint: !!tool.readOnly },
      };
      server.registerTool(name, config, async (input: Json, { mcpReq: { signal } }) => {
        try {
          const result = await runTool(context, ownId, tool, input, signal);
          return { content: [{ type: "text", text: JSON.stringify(result) }], structuredContent: result };
        } catch (error) {
          const failure = Failure.from(error);
          const text = renderFailure(failure.withFacts(paged(tool, failure.facts, 0)), true);
          return { isError: true, content: [{ type: "text", text }] };
        }
      });
    }
    return server;
  });
  const { stdin } = await import("node:process");
  await new Promise((resolve) => stdin.once("end", resolve).once("close", resolve));
  await handle.close();
}

async function runTool(
  outer: Context,
  ownId: string | undefined,
  tool: Tool,
  given: Json,
  signal: AbortSignal,
): Promise<Json> {
  const own = ownId === undefined ? undefined : (await outer.daemon.call("info", { session: ownId })).session;
  const context = new ToolContext(outer.io, own);
  const input = { ...given };
  if (tool.flags.includes("timeout")) {
    const ms = durationMs(String(input.timeout ?? MAX_WAIT_SECONDS));
    if (ms !== undefined) input.timeout = Math.min(ms / 1000, MAX_WAIT_SECONDS);
  }
  // Nobody would hear of a request that a tool went on waiting for.
  if (tool.flags.includes("on-permission")) input["on-permission"] ??= "fail";
  try {
    for (const name of ["prompt-file", "attach"].filter((name) => name in input)) {
      input[name] = await Promise.all([input[name]].flat().map((file) => context.readable(String(file))));
    }
    const { flags, args } = parseInputs(tool.command, wordsFor(tool, input));
    const cancelled = new Promise((_, reject) =>
      signal.addEventListener("abort", () => reject(signal.reason))
    );
    await Promise.race([tool.command.run(context, flags, args, undefined as unknown as Tree), cancelled]);
    const notices = context.notices.length > 0 ? context.notices : undefined;
    return paged(tool, { ...context.value, notices }, Number(input.offset ?? 0));
  } catch (error) {
    if (failedWith(error, "cli.timeout") && error.facts.running !== undefined) {
      const { ref, promptId, running, sessions } = error.facts;
      const session = tool.verb === "wait" ? given.session ?? running : ref;
      const again = tool.verb === "wait" &&
        { all: given.all, check: given.check, ...given.check ? { tag: given.tag } : {} };
      const next = { tool: "wait", arguments: { session, ...again } };
      return {
        timedOut: true,
        ref,
        promptId,
        running,
        sessions,
        message: STILL_AT_WORK,
        next,
      };
    }
    const results = failedWith(error, "bulk.failed") ? error.facts.results as MemberResult[] : [];
    const running = results.filter(({ error }) => error?.reason === "cli.timeout").map(({ ref }) => ref);
    if (running.length > 0) {
      const next = { tool: "wait", arguments: { session: running, check: true } };
      const marked = results.map((one) =>
        running.includes(one.ref) ? { ...one, error: undefined, timedOut: true } : one
      );
      return paged(tool, { timedOut: true, running, results: marked, message: STILL_AT_WORK, next }, 0);
    }
    if (!(error instanceof Failure) || error.facts.try || error.code !== "usage") throw error;
    throw error.withFacts({ ...error.facts, try: acpmux(tool.verb, "--help") });
  } finally {
    context.daemon.close();
  }
}

/** A result with one page of its long field. Several results share a page. */
function paged(tool: Tool, result: Json, offset: number, length = PAGE_LENGTH): Json {
  const { paged: field } = tool;
  const { results, ref } = result;
  if (field && Array.isArray(results)) {
    const share = Math.max(LEAST_PAGE_LENGTH, Math.floor(length / results.length));
    return { ...result, results: results.map((one) => paged(tool, one, 0, share)) };
  }
  const text = field && result[field];
  if (typeof text !== "string" || offset === 0 && text.length <= length) return result;
  const splitsPair = /[\ud800-\udbff]/.test(text[offset + length - 1] ?? "");
  const end = offset + length - Number(splitsPair);
  const next = { tool: "last", arguments: { session: ref, offset: end } };
  const rest = end < text.length && { nextOffset: end, ...field === "reply" && { next } };
  return {
    ...result,
    [field!]: text.slice(offset, end),
    patchBase64: undefined,
    length: text.length,
    ...rest,
  };
}
