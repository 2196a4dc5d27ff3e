/** `acpmux stdio`. The ACP server runs in this process, so the editor's connection outlives the daemon's. */
import { ACP_INITIALIZE_RESULT, AcpServer, showsQuestions } from "../../../acp/server.ts";
import { withDefaults } from "../../../config/presets.ts";
import { denoStream, lineChannel } from "../../../protocol/channel.ts";
import { Failure } from "../../../protocol/failure.ts";
import { MAX_MESSAGE_BYTES } from "../../../protocol/limits.ts";
import type { Start } from "../../../protocol/methods.ts";
import { Rpc } from "../../../protocol/rpc.ts";
import { mergeRules } from "../../../rules/merge.ts";
import type { FlagValues } from "../../framework/command.ts";
import type { Context } from "../../framework/context.ts";
import { DaemonClient } from "../../framework/daemon_client.ts";
import { type START_FLAGS, startFrom } from "./start_flags.ts";

/** Serves an editor until it closes stdin. Its sessions live on. */
export async function serveEditor(context: Context, flags: FlagValues<typeof START_FLAGS>): Promise<void> {
  const fromFlags = await startFrom(context, flags);

  function adaptStart(asked: Start): Start {
    const start: Start = { ...asked, ...fromFlags, command: { verb: "stdio", mcp: fromFlags.command?.mcp } };
    const here = start.host === undefined;
    // The editor's folder and servers are on this machine.
    const cwd = flags.cwd !== undefined ? fromFlags.cwd : here && !flags.scratch ? asked.cwd : undefined;
    const lists = here ? withDefaults(asked, fromFlags) : fromFlags;
    return {
      ...start,
      ...mergeRules([asked, fromFlags]),
      cwd,
      // An editor runs this command in any folder, and names the project's.
      shellFolder: asked.cwd ?? fromFlags.shellFolder,
      mcpServers: lists.mcpServers ?? [],
      additionalDirectories: lists.additionalDirectories,
    };
  }

  let questions = false;
  const left = new AbortController();
  const rpc = new Rpc(lineChannel(denoStream(context.io.stdin, Deno.stdout, () => {}), MAX_MESSAGE_BYTES), {
    role: "server",
    lost: () => new Failure("rpc.cancelled", "the editor left"),
    handle(method, params, signal): unknown {
      if (method !== "initialize") return server.handle(method, params, signal);
      questions = showsQuestions(params);
      return ACP_INITIALIZE_RESULT;
    },
  });
  const { call } = new DaemonClient(context, { human: "editor" });
  const server = new AcpServer(rpc, call, {
    signal: left.signal,
    host: flags.host,
    adaptStart,
    showsQuestions: () => questions,
  });
  await rpc.closed;
  left.abort();
}
