import assert from "node:assert/strict";
import { LoginShell } from "../../src/agents/login_shell.ts";
import { until } from "../support/until.ts";

Deno.test("a shell that keeps timing out is not waited for, and is used once it answers", {
  sanitizeOps: false,
  sanitizeResources: false,
}, async () => {
  const HOME = Deno.makeTempDirSync();
  try {
    const hanging = 'until [ -e "$HOME/ready" ]; do sleep 0.02; done; exec sh "$@"';
    const shell = new LoginShell(["/bin/sh", "-c", hanging, "sh"], { HOME, PATH: "/usr/bin:/bin" }, 1000);
    assert.deepEqual([await shell.environment(), await shell.environment()], [undefined, undefined]);
    const third = shell.environment();
    Deno.writeTextFileSync(`${HOME}/ready`, "");
    assert.equal(await third, undefined);
    assert.equal((await until(() => shell.environment())).HOME, HOME);
  } finally {
    Deno.removeSync(HOME, { recursive: true });
  }
});
