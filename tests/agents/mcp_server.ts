/** An MCP server with no tools, which writes the file that `MARK` names once a client has greeted it. */
import { createInterface } from "node:readline";
import process from "node:process";

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (method === "initialize") Deno.writeTextFileSync(process.env.MARK, "");
  const greeting = {
    protocolVersion: params?.protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "probe", version: "1" },
  };
  if (id !== undefined) {
    console.log(
      JSON.stringify({ jsonrpc: "2.0", id, result: method === "initialize" ? greeting : { tools: [] } }),
    );
  }
}
