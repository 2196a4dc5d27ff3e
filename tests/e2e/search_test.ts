import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { withDatabase } from "../support/store.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { ROOT, test, until } from "../support/world.ts";

test("search finds finished messages on every host, and takes its text as text", async (world) => {
  const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
  await world.link(laptop, box);
  await laptop.ok(["run", "-n", "near", "say the café is fla && say ky today"]);
  await laptop.ok(["run", "--host", "box", "-n", "far", "stream 20000 8 && say flaky OR needle"]);
  await laptop.run(["send", "near", "--on-permission", "deny", 'ask {"title":"Deploy \\u0073taging"}']);
  const found = async (...args) =>
    (await laptop.json(["search", ...args])).hits.map(({ ref, role }) => `${ref} ${role}`).sort();

  const cases = [
    [["flaky"], ["box/far agent", "box/far user", "near agent"]],
    [["CAFE", "flaky"], ["near agent"]],
    [["flaky", "--host", "local"], ["near agent"]],
    [["12345"], ["box/far agent"]],
    [["stag"], ["near tool"]],
    [["today OR needle"], []],
    [['"', "*", "NEAR(", "role:", "'; DROP TABLE messages"], []],
  ];
  for (const [args, expected] of cases) assert.deepEqual(await found(...args), expected, args.join(" "));
  assert.match(await laptop.ok(["search", "today", "flaky"]), /^near .*the café is flaky today/);

  await laptop.ok(["send", "near", "say still flaky"]);
  await laptop.ok(["daemon", "restart"]);
  assert.deepEqual(await found("flaky", "--host", "local"), ["near agent", "near agent", "near user"]);
  await laptop.ok(["kill", "near", "--purge"]);
  await box.ok(["daemon", "stop"]);
  await until(async () => !(await laptop.json(["host", "ls"])).hosts[0].connected);
  assert.deepEqual(await laptop.json(["search", "flaky"]), { hits: [], unreachable: ["box"] });
});

test("words are found in scripts without spaces, also in what the first release stored", async (world) => {
  const laptop = world.machine();
  cpSync(`${ROOT}tests/fixtures/format-1/home`, laptop.acpmuxHome, { recursive: true });
  withDatabase(
    laptop,
    (db) => db.exec("UPDATE events SET lines = replace(lines, 'un café', '请检查数据库连接')"),
  );
  const found = async (text) => (await laptop.json(["search", text, "--host", "local"])).hits;
  assert.partialDeepStrictEqual(await found("数据库"), [{
    ref: "talked",
    seq: 1,
    snippet: "请检查数据库连接",
  }]);

  const cases = [
    ["データベースの接続を確認して", "ベース", "スーベ"],
    ["데이터베이스를 확인하세요", "베이스", "이베스"],
    ["ตรวจสอบฐานข้อมูล", "ฐานข้อมูล", "มูลฐาน"],
    ["调用API失败了", "api 失败", "败失"],
    ["がっこう".normalize("NFD"), "がっこ", "かっこ"],
  ];
  await laptop.ok(["send", "talked", cases.map(([text]) => text).join("\n")]);
  for (const [text, inside, absent] of cases) {
    assert.ok((await found(inside)).some(({ role }) => role === "user"), `${inside} in ${text}`);
    assert.deepEqual(await found(absent), [], absent);
  }
});
