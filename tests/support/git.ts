/** Throw-away git repositories on a machine. */
import assert from "node:assert/strict";

const GIT_ENV = {
  GIT_AUTHOR_NAME: "t",
  GIT_AUTHOR_EMAIL: "t@t",
  GIT_COMMITTER_NAME: "t",
  GIT_COMMITTER_EMAIL: "t@t",
  GIT_ALLOW_PROTOCOL: "file",
};

/** Runs a shell line that may commit and add local submodules. It must succeed; returns its trimmed stdout. */
export async function sh(machine, cwd, line, env) {
  const { code, stdout, stderr } = await machine.shell(line, "sh", { cwd, env: { ...GIT_ENV, ...env } });
  assert.equal(code, 0, `${line}\n${stderr}`);
  return stdout.trim();
}

/** Makes a repository with one commit, of `src/file` and whatever was there, and returns its path. */
export async function repository(machine, path) {
  machine.write(`${path}/src/file`, "one\n");
  await sh(machine, machine.path(path), "git init -q && git add . && git commit -qm first");
  return machine.path(path);
}
