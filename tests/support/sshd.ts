/**
 * A real sshd on loopback, so that `ssh box` on one machine logs in to another. The world stops it.
 *
 *     test("…", needs("sshd", "ssh", "fish"), async (world) => {
 *       const server = await sshd(laptop, box, { shell: "fish" });
 *       box.install();                                  // leave this out to start from nothing
 *       await laptop.ok(["host", "add", "box"]);
 *     });
 *
 * The login gets the far machine's HOME, PATH=/usr/bin:/bin and the shell; no system account is touched.
 * The near machine gets an `ssh` on its PATH that reads `server.clientConfig` alone.
 *
 * Options: `shell` (sh, bash, zsh, fish or tcsh), `sshConfig` and `sshdConfig` (lines that override ours),
 * `knownHost: false`, `authorized: false`, and `proxied: true` to dial through `server.network`, a `proxy`.
 * The result also has `pid`, `port`, `user`, `url` (with both), `knownHosts`, `stop()` and `start()`.
 */
import assert from "node:assert/strict";
import { userInfo } from "node:os";
import { join } from "node:path";
import { shellLine } from "./program.ts";
import { proxy } from "./proxy.ts";
import { findProgram } from "./world.ts";

export async function sshd(near, far, options = {}) {
  const { shell = "sh", sshConfig = "", sshdConfig = "", knownHost = true, authorized = true } = options;
  const folder = Deno.makeTempDirSync({ dir: near.world.root, prefix: ".sshd-" });
  const file = (name) => join(folder, name);
  const write = (name, text) => Deno.writeTextFileSync(file(name), text, { mode: 0o700 });
  const hostKey = await makeKey(far, file("host_key"));
  const userKey = await makeKey(near, file("user_key"));
  const user = userInfo().username;

  write("authorized_keys", authorized ? userKey : "");
  write("known_hosts", knownHost ? `${far.name} ${hostKey}` : "");
  write("login", loginScript(far, findProgram(shell)));
  write(
    "sshd_config",
    `${sshdConfig}
    ListenAddress 127.0.0.1
    HostKey ${file("host_key")}
    AuthorizedKeysFile ${file("authorized_keys")}
    ForceCommand exec ${file("login")}
    SetEnv HOME=${folder}
    PidFile none
    StrictModes no
    UsePAM no
    PermitUserRC no
    PasswordAuthentication no
    KbdInteractiveAuthentication no
    DisableForwarding yes\n`,
  );
  // Run as root, sshd wants this empty folder, which the system makes when it starts its own.
  if (Deno.uid() === 0 && Deno.build.os === "linux") Deno.mkdirSync("/run/sshd", { recursive: true });

  let program;
  const server = {
    user,
    clientConfig: near.path(".ssh/config"),
    knownHosts: file("known_hosts"),
    async start() {
      program = far.start([findProgram("sshd"), "-De", "-f", file("sshd_config"), "-p", `${server.port}`]);
      server.pid = program.pid;
      await program.waitFor("Server listening");
    },
    /** Stops listening. Logins that are open go on; `network.cut()` ends those. */
    async stop() {
      program.kill();
      await program.exited;
    },
  };
  // sshd cannot pick its own port, and another test may take ours before sshd binds it.
  for (let tries = 3; !program || program.feed.ended; tries--) {
    server.port = freePort();
    await server.start().catch((error) => assert.ok(tries > 1 && program.feed.ended, error));
  }
  if (options.proxied) server.network = await proxy(near.world, server.port);
  const { port } = server.network ?? server;
  server.url = `ssh://${user}@${far.name}:${port}`;

  const entry = `Host ${far.name}
    ${sshConfig}
    HostName 127.0.0.1
    Port ${port}
    User ${user}
    HostKeyAlias ${far.name}
    IdentityFile ${file("user_key")}
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile ${server.knownHosts}
    GlobalKnownHostsFile /dev/null
    KexAlgorithms curve25519-sha256\n`;
  near.write(".ssh/config", entry, { append: true, mode: 0o600 });
  const ssh = shellLine([findProgram("ssh"), "-F", server.clientConfig]);
  near.write("bin/ssh", `#!/bin/sh\nexec ${ssh} "$@"\n`, { mode: 0o755 });
  return server;
}

async function makeKey(machine, path) {
  const { code, stderr } = await machine.exec(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path]);
  assert.equal(code, 0, stderr);
  return Deno.readTextFileSync(`${path}.pub`);
}

/** Does what sshd would for an account with this home and shell. */
function loginScript(machine, shell) {
  const clean = shellLine(["env", "-i", `HOME=${machine.home}`, `SHELL=${shell}`, "PATH=/usr/bin:/bin"]);
  return `#!/bin/sh
cd ${shellLine([machine.home])} || exit
if [ -n "$SSH_ORIGINAL_COMMAND" ]; then set -- -c "$SSH_ORIGINAL_COMMAND"; else set -- -l; fi
exec ${clean} USER="$USER" LOGNAME="$LOGNAME" SSH_CLIENT="$SSH_CLIENT" SSH_CONNECTION="$SSH_CONNECTION" \\
  \${TERM:+"TERM=$TERM"} ${shell} "$@"
`;
}

function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}
