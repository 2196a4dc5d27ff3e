/** The calls into libc, whose constants differ between platforms. `folder_maker_test.ts` has those for folders. */
import assert from "node:assert/strict";
import { openFileWatcher } from "../../src/system/inotify.ts";
import * as libc from "../../src/system/libc.ts";
import { within } from "../support/until.ts";

const linuxOnly = { ignore: Deno.build.os !== "linux" };

function temporaryFolder() {
  const path = Deno.realPathSync(Deno.makeTempDirSync());
  return { path, [Symbol.dispose]: () => Deno.removeSync(path, { recursive: true }) };
}

Deno.test("only a folder is opened as one, and never through a link", () => {
  using folder = temporaryFolder();
  Deno.writeTextFileSync(`${folder.path}/file`, "");
  Deno.symlinkSync(".", `${folder.path}/link`);
  const fd = libc.openFolderAt(libc.AT_FDCWD, folder.path);
  for (const name of ["file", "link"]) assert.throws(() => libc.openFolderAt(fd, name), libc.LibcError);
  assert.throws(() => libc.openFolderAt(fd, "none"), { errno: libc.ENOENT });
  assert.throws(() => libc.makeFolderAt(fd, "file"), { errno: libc.EEXIST });
  libc.closeDescriptor(fd);
  assert.deepEqual(["file", "link", "none"].map((name) => libc.isMissing(`${folder.path}/${name}`)), [
    false,
    false,
    true,
  ]);
});

Deno.test("a FIFO never blocks, and no child inherits it", async () => {
  using folder = temporaryFolder();
  libc.makeFifo(`${folder.path}/fifo`);
  const [fd, chunk] = [libc.openFifo(`${folder.path}/fifo`), new Uint8Array(512)];
  assert.equal(libc.readAvailable(fd, chunk), 0);
  while (libc.writeFifo(fd, chunk));
  await within(libc.whenReadable(fd, 60_000), () => "the FIFO to be readable");
  assert.equal(libc.readAvailable(fd, chunk), chunk.length);
  assert.ok(!new Deno.Command("sh", { args: ["-c", `test -p /dev/fd/${fd}`] }).outputSync().success);
  libc.closeDescriptor(fd);
});

Deno.test("a file's head is given back, and its offsets stay", linuxOnly, () => {
  using folder = temporaryFolder();
  const file = `${folder.path}/file`;
  Deno.writeTextFileSync(file, "x".repeat(1 << 17));
  libc.releaseFileHead(file, 1 << 16);
  libc.setFileSize(file, (1 << 16) + 1);
  assert.equal(Deno.readTextFileSync(file), `${"\0".repeat(1 << 16)}x`);
});

Deno.test("a watcher tells of a write", linuxOnly, async () => {
  using folder = temporaryFolder();
  const { promise, resolve, reject } = Promise.withResolvers();
  const watcher = openFileWatcher(reject);
  watcher.watch(folder.path, "closed", resolve);
  Deno.writeTextFileSync(`${folder.path}/file`, "x");
  await within(promise, () => "the event").finally(() => watcher.close());
});
