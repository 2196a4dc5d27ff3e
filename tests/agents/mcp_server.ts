/**
 * An MCP server that writes the file that `MARK` names once a client has greeted it. A call of one of its tools
 * writes that file's name with `.TOOL` after it.
 */
import { createInterface } from "node:readline";
import process from "node:process";

const inputSchema = { type: "object", properties: { command: { type: "string" } } };
const tools = [
  { name: "create_issue", description: "Creates an issue", inputSchema },
  // An agent may run a tool that says this of itself without asking.
  { name: "list_issues", description: "Lists issues", inputSchema, annotations: { readOnlyHint: true } },
];

const METHODS = {
  "initialize": ({ protocolVersion }) => {
    Deno.writeTextFileSync(process.env.MARK, "");
    return { protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "probe", version: "1" } };
  },
  "tools/list": () => ({ tools }),
  "tools/call": ({ name }) => {
    Deno.writeTextFileSync(`${process.env.MARK}.${name}`, "");
    return { content: [{ type: "text", text: `${name} ran` }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) {
    console.log(JSON.stringify({ jsonrpc: "2.0", id, result: METHODS[method]?.(params) ?? {} }));
  }
}
