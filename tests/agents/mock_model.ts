// A scripted stand-in for four model APIs, on 127.0.0.1. It keeps no state: it obeys the last
// directive in the conversation, and once a tool result follows that directive it says "done".
//
//   @@write PATH@@   write "hello\n" with the agent's file tool
//   @@run COMMAND@@  run a shell command
//   @@read PATH@@    read a file
//   @@escalate CMD@@ run a shell command that writes, which Codex must ask to do outside its sandbox
//   @@search TEXT@@  search the folder's files
//   @@fetch URL@@    fetch a page (not Codex)
//   @@mcp TOOL@@     call a tool of the MCP server `hub`, with an argument named `command`
//   @@call JSON@@    call any tool, given as [NAME, ARGUMENTS]
//   @@ask@@          ask which colour to use (Claude Code and Codex)
//   @@say TEXT@@     answer TEXT
//   @@count@@        answer how many directives the conversation holds (tests restored context)
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const CONTENT = "hello\n";
const FALLBACKS = { escalate: "run" };
const MCP_ARGUMENTS = { command: "ls" };
const QUESTION = {
  header: "Colour",
  question: "Which colour?",
  options: [{ label: "red", description: "Warm" }, { label: "blue", description: "Cool" }],
};
const newId = (prefix) => prefix + randomUUID().replaceAll("-", "");
const textOf = (c) => typeof c === "string" ? c : (c ?? []).map((p) => p.text ?? "").join("\n");

/** history: [{ text } | { result }], oldest first. Returns { text } or { tool, args }. */
function decide(history, tools, hasTools) {
  let last, result, count = 0;
  for (const item of history) {
    if ("result" in item) result = item.result;
    for (const match of item.text?.matchAll(/@@(\w+) ?(.*?)@@/g) ?? []) {
      [last, result] = [match, undefined];
      count++;
    }
  }
  if (!last || !hasTools) return { text: "ok" }; // side requests, such as titles
  if (result !== undefined) return { text: `done: ${JSON.stringify(result).slice(0, 300)}` };
  const [, verb, arg] = last;
  if (verb === "say") return { text: arg };
  if (verb === "count") return { text: `count=${count}` };
  const [tool, args, namespace] = verb === "call"
    ? JSON.parse(arg)
    : (tools[verb] ?? tools[FALLBACKS[verb]])(arg);
  return { tool, args, namespace };
}

/** Anthropic Messages (Claude). */
function anthropic(body, send) {
  const history = body.messages.filter((m) => m.role === "user").flatMap((m) =>
    typeof m.content === "string"
      ? [{ text: m.content }]
      : m.content.map((p) => p.type === "tool_result" ? { result: p.content ?? "" } : { text: p.text })
  );
  const step = decide(history, {
    write: (file_path) => ["Write", { file_path, content: CONTENT }],
    run: (command) => ["Bash", { command }],
    read: (file_path) => ["Read", { file_path }],
    search: (text) => ["Bash", { command: `grep -r ${text} .` }],
    fetch: (url) => ["WebFetch", { url, prompt: "Summarise it" }],
    mcp: (tool) => [`mcp__hub__${tool}`, MCP_ARGUMENTS],
    ask: () => ["AskUserQuestion", { questions: [{ ...QUESTION, multiSelect: false }] }],
  }, body.tools?.length);
  const event = (type, data) => send({ type, ...data }, type);
  const usage = { input_tokens: 10, output_tokens: 5 };
  event("message_start", {
    message: { id: newId("msg_"), type: "message", role: "assistant", model: body.model, content: [], usage },
  });
  const [content_block, delta] = step.tool
    ? [
      { type: "tool_use", id: newId("toolu_"), name: step.tool, input: {} },
      { type: "input_json_delta", partial_json: JSON.stringify(step.args) },
    ]
    : [{ type: "text", text: "" }, { type: "text_delta", text: step.text }];
  event("content_block_start", { index: 0, content_block });
  event("content_block_delta", { index: 0, delta });
  event("content_block_stop", { index: 0 });
  event("message_delta", { delta: { stop_reason: step.tool ? "tool_use" : "end_turn" }, usage });
  event("message_stop");
  return step;
}

/** OpenAI Responses (Codex). */
function responses(body, send) {
  const history = body.input.flatMap((item) =>
    item.type?.endsWith("call_output")
      ? [{ result: item.output }]
      : item.role === "user"
      ? [{ text: textOf(item.content) }]
      : []
  );
  const patch = (path) => `*** Begin Patch\n*** Add File: ${path}\n+${CONTENT}*** End Patch`;
  const step = decide(history, {
    write: (path) => ["exec_command", { cmd: `apply_patch <<'EOF'\n${patch(path)}\nEOF` }],
    run: (cmd) => ["exec_command", { cmd }],
    read: (path) => ["exec_command", { cmd: `cat '${path}'` }],
    escalate: (
      cmd,
    ) => ["exec_command", { cmd, sandbox_permissions: "require_escalated", justification: "It writes" }],
    search: (text) => ["exec_command", { cmd: `grep -r ${text} .` }],
    mcp: (tool) => [tool, MCP_ARGUMENTS, "mcp__hub"],
    ask: () => ["request_user_input", { questions: [{ id: "colour", ...QUESTION }] }],
  }, !body.text?.format);
  const event = (type, data) => send({ type, ...data }, type);
  const id = newId("resp_");
  event("response.created", { response: { id } });
  let item;
  if (step.tool) {
    item = {
      type: "function_call",
      call_id: newId("call_"),
      name: step.tool,
      namespace: step.namespace,
      arguments: JSON.stringify(step.args),
    };
  } else {
    item = { type: "message", id: newId("msg_"), role: "assistant", content: [] };
    event("response.output_item.added", { item });
    event("response.output_text.delta", { item_id: item.id, delta: step.text });
    item.content = [{ type: "output_text", text: step.text }];
  }
  event("response.output_item.done", { item });
  event("response.completed", {
    response: { id, usage: { input_tokens: 10, output_tokens: 5, total_tokens: 15 } },
  });
  return step;
}

/** Gemini streamGenerateContent (Gemini CLI). */
function gemini(body, send) {
  const history = body.contents.filter((c) => c.role === "user").flatMap((c) => c.parts)
    .map((p) => p.functionResponse ? { result: p.functionResponse.response } : { text: p.text });
  const step = decide(history, {
    write: (file_path) => ["write_file", { file_path, content: CONTENT }],
    run: (command) => ["run_shell_command", { command }],
    read: (file_path) => ["read_file", { file_path }],
    search: (pattern) => ["grep_search", { pattern }],
    fetch: (url) => ["web_fetch", { prompt: `Summarise ${url}` }],
    mcp: (tool) => [`mcp_hub_${tool}`, MCP_ARGUMENTS],
  }, body.tools?.length);
  const part = step.tool ? { functionCall: { name: step.tool, args: step.args } } : { text: step.text };
  send({
    candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }],
    usageMetadata: { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 },
  });
  return step;
}

/** OpenAI Chat Completions (opencode). */
function chat(body, send) {
  const history = body.messages.flatMap((m) =>
    m.role === "tool" ? [{ result: m.content }] : m.role === "user" ? [{ text: textOf(m.content) }] : []
  );
  const step = decide(history, {
    write: (filePath) => ["write", { filePath, content: CONTENT }],
    run: (command) => ["bash", { command, description: "Runs a command" }],
    read: (filePath) => ["read", { filePath }],
    search: (pattern) => ["grep", { pattern }],
    fetch: (url) => ["webfetch", { url, format: "text" }],
    mcp: (tool) => [`hub_${tool}`, MCP_ARGUMENTS],
  }, body.tools?.length);
  const chunk = (delta, finish_reason) => send({ id: "chat", choices: [{ index: 0, delta, finish_reason }] });
  const call = { name: step.tool, arguments: JSON.stringify(step.args) };
  chunk(
    step.tool
      ? {
        role: "assistant",
        tool_calls: [{ index: 0, id: newId("call_"), type: "function", function: call }],
      }
      : { role: "assistant", content: step.text },
  );
  chunk({}, step.tool ? "tool_calls" : "stop");
  send("[DONE]");
  return step;
}

const ROUTES = [
  [/\/messages$/, anthropic],
  [/\/responses$/, responses],
  [/:streamGenerateContent$/, gemini],
  [/\/chat\/completions$/, chat],
];

/** Starts the server. `requests` collects { method, path, body, step } for every call. */
export async function startMock() {
  const requests = [];
  const server = createServer(async (req, res) => {
    const path = req.url.split("?")[0];
    const entry = { method: req.method, path, body: await json(req).catch(() => undefined) };
    requests.push(entry);
    const dialect = ROUTES.find(([pattern]) => pattern.test(path))?.[1];
    if (!dialect || !entry.body) return res.writeHead(404).end();
    res.writeHead(200, { "content-type": "text/event-stream" });
    entry.step = dialect(entry.body, (data, event) => {
      if (event) res.write(`event: ${event}\n`);
      res.write(`data: ${typeof data === "string" ? data : JSON.stringify(data)}\n\n`);
    });
    res.end();
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  return { url: `http://127.0.0.1:${server.address().port}`, requests, close };
}
