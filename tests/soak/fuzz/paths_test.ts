/** Every parameter that takes a path, with every odd one. Chance alone would seldom pair them. */
import assert from "node:assert/strict";
import * as z from "zod";
import { METHODS } from "../../../src/protocol/methods.ts";
import { path } from "../../../src/protocol/shapes.ts";
import { codeTest } from "../../support/code.ts";
import { overSocket } from "../../support/wire.ts";
import { makeOddFiles, ODD_NAMES } from "./call_hints.ts";
import { CALLERS } from "./callers.ts";
import { reasonOf, show, Tally, watchDaemon } from "./checks.ts";
import { UUIDS } from "./from_schema.ts";

const isPath = (schema) => schema.maxLength === path.maxLength;

codeTest("no path gives an internal error, or holds the daemon up", { remote: false }, async (
  { laptop, repo, start },
) => {
  laptop.updateConfig({ webRoots: [laptop.work] });
  await makeOddFiles(laptop, repo);
  await start("copy");
  const unharmed = await watchDaemon(laptop);
  const { url } = await laptop.listen();
  const callers = [await overSocket(laptop), await CALLERS.peer[1](laptop)];
  const others = {
    session: "copy",
    cwd: repo,
    id: UUIDS[0],
    name: "self",
    url,
    act: "Read(a)",
    rules: { ask: ["Bash"] },
  };
  const tally = new Tally();

  for (const [name, method] of Object.entries(METHODS)) {
    const { properties, required = [] } = z.toJSONSchema(method.params, {
      io: "input",
      unrepresentable: "any",
    });
    const fields = Object.entries(properties).filter(([, schema]) => isPath(schema.items ?? schema));
    for (const [field, schema] of fields) {
      const usual = Object.fromEntries(required.map((key) => [key, others[key]]));
      for (
        const variant of name === "start" && field === "cwd" ? [{}, { sync: true }, { worktree: true }] : [{}]
      ) {
        for (const odd of ODD_NAMES) {
          const place = `${repo}/${odd}`;
          const params = { ...usual, ...variant, [field]: schema.items ? [place] : place };
          for (const wire of callers) {
            const { result, error } = await wire.request(`_acpmux/${name}`, params)
              .catch((cause) => Promise.reject(new Error(`No answer to ${show([name, params])}`, { cause })));
            const reason = tally.add(reasonOf(error, [name, params]));
            if (odd === "new" && !variant.sync) {
              assert.notEqual(reason, "rpc.invalid_params", show([name, params, error]));
            }
            if (result?.created) {
              await callers[0].call("_acpmux/kill", { session: result.session.name, purge: true });
            }
            if (result && name === "host_add") await wire.call("_acpmux/host_remove", { name: "self" });
          }
        }
      }
    }
  }
  tally.assertReached(
    "ok",
    "cwd.unusable",
    "remote.cwd_missing",
    "save.failed",
    "archive.invalid",
    "root.invalid",
  );
  await unharmed();
});
