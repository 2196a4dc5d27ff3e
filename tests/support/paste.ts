import assert from "node:assert/strict";

/** Pastes an error's `try` where it says, then its `then` here. Returns what they printed. */
export async function paste({ data }, near, far, shell = "sh") {
  assert.ok(data.try, `${data.reason} suggests nothing`);
  let printed = "";
  for (
    const [machine, line] of [[data.runOn ? far : near, data.try], ...data.then ? [[near, data.then]] : []]
  ) {
    const { code, stdout, stderr } = await machine.shell(line, shell);
    assert.equal(code, 0, `${line}\n${stderr}`);
    printed += stdout;
  }
  return printed;
}
