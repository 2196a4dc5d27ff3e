import { command } from "../../framework/command.ts";

export const mcp = command({
  brief: "Serve tools that start and direct sessions, as an MCP server on stdio",
  description:
    "--orchestrate at a start gives a session this server. Inside an agent, the tools reach only the sessions that " +
    "descend from it. No tool approves a request or widens a policy.",
  examples: [["acpmux mcp", "As the command of a server in an MCP client's config"]],
  run: async (context) => await (await import("./serve_tools.ts")).serveTools(context),
});
