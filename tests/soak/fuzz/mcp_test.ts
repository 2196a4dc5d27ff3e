/** An orchestrating agent's calls to `acpmux mcp`, made from the schemas that the server lists. */
import assert from "node:assert/strict";
import { codeTest, read } from "../../support/code.ts";
import { overStdio } from "../../support/wire.ts";
import { callHints, makeOddFiles } from "./call_hints.ts";
import { filesIn, namesIn, reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { FromSchema } from "./from_schema.ts";
import { mutateBytes, mutateJson } from "./mutate.ts";
import { Random, runs } from "./random.ts";

const HELLO = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "fuzz", version: "1" } };

codeTest(
  "no call or line harms the MCP server, or reaches beyond its agent's family",
  { remote: false },
  async (
    { laptop, repo, json },
  ) => {
    laptop.write("outside/file", "classified");
    laptop.write("work/app/.env", "classified");
    await makeOddFiles(laptop, repo);
    const own = await json(["new", "-n", "lead", "--orchestrate", "--questions", "--deny", "Read(.env)"]);
    await json(["run", "-n", "stranger", "--tag", "k=v", "classified"]);
    const stranger = await json(["info", "stranger"]);
    const unharmed = await watchDaemon(laptop);
    const untouched = async () => [
      read(`${laptop.acpmuxHome}/config.json`),
      await filesIn(laptop, laptop.path("outside")),
      namesIn(laptop.home),
      (await json(["info", "stranger"])).revision,
    ];
    const before = await untouched();

    const server = laptop.spawn(["mcp"], { env: { ACPMUX_SESSION: own.sessionId } });
    const wire = overStdio(server);
    await wire.call("initialize", HELLO);
    wire.notify("notifications/initialized");
    const { tools } = await wire.call("tools/list");
    const [random, tally] = [new Random(), new Tally()];
    const { pick, chance } = random;
    const among = (...values) => () => chance(0.8) ? pick(values) : random.text();
    const known = {
      sessions: ["x", "x", "x", "y", "y", "lead", "stranger", "str"],
      folders: [repo, repo, repo, laptop.path("outside")],
      heard: { id: [], promptId: [] },
    };
    const file = () =>
      pick([
        `${repo}/src/file`,
        "src/file",
        ".env",
        "src",
        "-",
        "fifo",
        "loop",
        "a\0b",
        laptop.path("outside/file"),
      ]);
    const hints = {
      ...callHints(random, laptop, known),
      ...{ "prompt-file": file, "attach": file, "prompt-id": among("p"), "system-prompt": among("a") },
      prompt: among("hello", "ask", "write made", "recall", "-"),
      host: () => pick(["local", "auto", "nosuch"]),
      tag: among("k=v", "k"),
      values: among("red", "colour=blue"),
      turn: among("1", "last", "0"),
      depth: among("1", 1),
      timeout: () => pick([0, 0.2, "0.2", "-1", "soon"]),
    };
    const generate = new FromSchema(hints, laptop.path("work/junk"), random);
    const callTool = (name, input) => wire.request("tools/call", { name, arguments: input });
    const startChildren = async () => {
      await callTool("start", { name: "x", sync: true, questions: true, tag: "k=v", prompt: "ask" });
      await callTool("start", { name: "y", prompt: "hello" });
    };

    for (let run = 0; run < runs(180); run++) {
      if (run % 60 === 0) {
        for (const { name } of (await json(["ls", "--all"])).sessions.filter(({ parent }) => parent)) {
          await json(["kill", name, "--purge", "--discard"]);
        }
        await startChildren();
      }
      const { name, inputSchema } = pick(tools.filter(({ name }) => name !== "kill" || chance(0.3)));
      const input = generate.object(inputSchema, ["session", "prompt"]);
      if (input.session && chance(0.8)) delete input.tag;
      if ("timeout" in inputSchema.properties) input.timeout ??= 0.2;
      const answer = await callTool(name, input);
      const about = show([name, input, answer]);
      const { isError, content: [{ text }] } = answer.result;
      const fitsSchema = text.startsWith("{");
      const reason = !isError
        ? "ok"
        : fitsSchema
        ? reasonOf(JSON.parse(text).error, [name, input])
        : "schema";
      tally.add(reason === "ok" ? `${name} ok` : reason);
      assert.doesNotMatch(text, RegExp(`classified|${stranger.sessionId}`), about);
      if (name === "start" && !isError) assert.match(JSON.parse(text).policy, /^(ask|deny-all)$/, about);

      // Only messages that name no path are changed blindly.
      const message = pick([
        {
          jsonrpc: "2.0",
          id: -1,
          method: "tools/call",
          params: { name: "last", arguments: { session: "y" } },
        },
        { jsonrpc: "2.0", id: -2, method: "initialize", params: HELLO },
        { jsonrpc: "2.0", method: "notifications/cancelled", params: { requestId: -1 } },
      ]);
      const line = new TextEncoder().encode(JSON.stringify(message));
      await server.write(
        chance(0.5) ? mutateBytes(random, line) : JSON.stringify(mutateJson(random, message)),
      );
      await server.write("\n");
    }

    const usual = ["start", "wait", "last", "list", "diff", "cancel"].map((name) => `${name} ok`);
    tally.assertReached(...usual, "prompt.empty", "family.refused", "session.not_found", "cli.bad_argument");
    wire.close();
    const { code, stdout, stderr } = await server.done();
    assert.deepEqual([code, stderr], [0, ""]);
    for (const line of stdout.trim().split("\n")) assert.equal(JSON.parse(line).jsonrpc, "2.0");
    assert.deepEqual(await untouched(), before);
    await unharmed();
  },
);
