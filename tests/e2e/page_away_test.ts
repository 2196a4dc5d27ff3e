/** The page away from the desk: behind HTTPS, on a bad network, and with push. */
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { createDecipheriv, createECDH, hkdfSync, randomBytes } from "node:crypto";
import { pairedDevice } from "../support/device.ts";
import { scriptedMachine } from "../support/fleet.ts";
import { audit, browserPage, CHROMIUM, paired, pairingLink, PHONE } from "../support/page.ts";
import { proxy } from "../support/proxy.ts";
import { promptsIn, question, streamed } from "../support/scripted.ts";
import { findProgram, needs, test, until } from "../support/world.ts";

async function certificate(machine) {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => machine.path(name));
  const request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=phone.test";
  assert.equal((await machine.exec([...request.split(" "), "-out", cert, "-keyout", key])).code, 0);
  return { cert, key };
}

function freePort() {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  return listener.addr.port;
}

for (const front of ["nginx", "nginx that passes Host on", "its own TLS"]) {
  test(
    `a phone approves through ${front}`,
    needs("chromium", "script", "nginx", "openssl"),
    async (world) => {
      const laptop = scriptedMachine(world, "laptop");
      const [tls, port] = [await certificate(laptop), freePort()];
      const isOwn = front === "its own TLS";
      if (isOwn) laptop.updateConfig({ web: { tls, listen: `127.0.0.1:${port}` } });
      const { url } = await pairingLink(laptop, "--url", `https://phone.test:${port}`);
      if (!isOwn) {
        const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((it) =>
          `${it}_temp_path ${laptop.home};`
        );
        const config = laptop.write(
          "nginx.conf",
          `daemon off; master_process off; pid ${laptop.path("nginx.pid")}; events {}
        http { access_log off; ${temporary.join(" ")} server {
          listen 127.0.0.1:${port} ssl; ssl_certificate ${tls.cert}; ssl_certificate_key ${tls.key};
          location / {
            proxy_pass http://${(await laptop.json(["web", "ls"])).listen}; proxy_http_version 1.1;
            proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection upgrade;
            ${front === "nginx" ? "" : "proxy_set_header Host $host;"}
        } } }`,
        );
        const nginx = laptop.start([findProgram("nginx"), "-e", "stderr", "-c", config]);
        world.defer(() => nginx.kill("SIGKILL"));
        await until(() =>
          Deno.connect({ hostname: "127.0.0.1", port }).then((it) => (it.close(), true), () => false)
        );
      }
      await laptop.ok(["new", "-n", "s", "ask execute deploy"]);
      const page = await browserPage(world, PHONE);
      await page.goto(url);
      await page.button("Allow").click();
      await until(async () => /allowed by device/.test(await laptop.ok(["log", "s"])));
      assert.deepEqual([page.errors, page.url().includes("pair=")], [[], false]);
    },
  );
}

test(
  "it says when it is cut off, queues no approval, and goes on with no gap or repeat",
  CHROMIUM,
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const { url } = await pairingLink(laptop);
    const network = await proxy(world, Number(new URL(url).port));
    const page = await browserPage(world, PHONE);
    await laptop.ok(["new", "-n", "s", "ask execute deploy"]);
    await page.goto(url.replace(/:\d+/, `:${network.port}`));
    await page.open("s");
    await page.button("Allow").click({ trial: true });
    await page.evaluate(() => navigator.serviceWorker.ready);

    // The prompt goes into a connection that only seems to be open, and again after the reload.
    network.freeze();
    await page.prompt("stream 300 10 10", "Queue");
    await page.shows("Not connected, so it cannot be answered now");
    assert.ok(await page.locator("button", { hasText: /^Allow$/ }).isDisabled());
    await audit(page, "offline");
    network.down();
    await page.reload();
    await page.shows("No connection to the daemon");
    await audit(page, "unreachable");
    network.thaw();
    await page.shows("Queued");
    const { status, queued } = await laptop.json(["info", "s"]);
    assert.deepEqual([status, queued], ["waiting", 1]);

    await page.button("Allow").click();
    await page.shows(".20 ");
    network.cut();
    await laptop.killDaemon();
    await laptop.ok(["wait", "s"]);
    await page.shows(".299");
    const said = (await page.locator(".markdown").allTextContents()).join("");
    assert.equal(said.replace(/\s/g, ""), `allowed${streamed(300).replace(/\s/g, "")}`);
    assert.deepEqual(promptsIn(laptop.path("journal")), ["ask execute deploy", "stream 300 10 10"]);
  },
);

/** A push service on loopback, which reads each message as a browser would, by RFC 8291. */
function pushService(world) {
  const [keys, auth] = [createECDH("prime256v1"), randomBytes(16)];
  const publicKey = keys.generateKeys();
  const derive = (secret, salt, info, size) => Buffer.from(hkdfSync("sha256", secret, salt, info, size));
  const service = { status: 201, messages: [], paths: [] };
  const server = Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, async (request) => {
    service.paths.push(new URL(request.url).pathname);
    const body = Buffer.from(await request.arrayBuffer());
    const [salt, sender, sealed] = [body.subarray(0, 16), body.subarray(21, 86), body.subarray(86)];
    const secret = derive(
      keys.computeSecret(sender),
      auth,
      Buffer.concat([Buffer.from("WebPush: info\0"), publicKey, sender]),
      32,
    );
    const [key, nonce] = [["aes128gcm", 16], ["nonce", 12]].map(([what, size]) =>
      derive(secret, salt, `Content-Encoding: ${what}\0`, size)
    );
    const cipher = createDecipheriv("aes-128-gcm", key, nonce);
    cipher.setAuthTag(sealed.subarray(-16));
    const text = Buffer.concat([cipher.update(sealed.subarray(0, -16)), cipher.final()]).toString();
    assert.match(request.headers.get("authorization"), /^vapid t=/);
    service.messages.push(JSON.parse(text.slice(0, text.lastIndexOf("}") + 1)));
    return new Response(null, { status: service.status, headers: { location: "/elsewhere" } });
  });
  world.defer(() => server.shutdown());
  const subscription = {
    endpoint: `http://127.0.0.1:${server.addr.port}/push`,
    keys: { auth: auth.toString("base64url"), p256dh: publicKey.toString("base64url") },
  };
  return Object.assign(service, { subscription, next: () => until(() => service.messages.shift()) });
}

test(
  "push goes only where it may, follows no redirect, and ends when the service says so",
  needs("script"),
  async (world) => {
    const laptop = scriptedMachine(world, "laptop");
    const service = pushService(world);
    const { api } = await pairedDevice(laptop);
    const subscribe = () => api("push", { subscription: service.subscription });
    assert.equal((await subscribe()).error.data.reason, "web.push_refused");
    laptop.updateConfig({
      web: { listen: (await laptop.json(["web", "ls"])).listen, allowLoopbackPush: true },
    });
    assert.equal((await subscribe()).result.subscribed, true);
    await laptop.killDaemon();
    await laptop.ok(["new", "-n", "s", "--questions"]);
    for (
      const [status, prompt, event] of [[307, "say done", "finished"], [
        201,
        question({ a: { type: "string" } }),
        "question",
      ], [410, "crash", "crashed"]]
    ) {
      service.status = status;
      await laptop.ok(["send", "s", "--no-wait", prompt]);
      assert.equal((await service.next()).event, event);
      if (event === "question") await laptop.ok(["deny", "s"]).then(service.next);
    }
    await until(async () => !(await laptop.json(["web", "ls"])).devices[0].push);
    assert.deepEqual(new Set(service.paths), new Set(["/push"]));
  },
);

test(
  "a push that is asked for tells of what is not being watched, and leads there",
  CHROMIUM,
  async (world) => {
    const [laptop, box] = [
      scriptedMachine(world, "laptop", { web: { allowLoopbackPush: true } }),
      scriptedMachine(world, "box"),
    ];
    await world.link(laptop, box);
    const service = pushService(world);
    await laptop.ok(["new", "-n", "watched"]);
    const { sessionId } = await laptop.json(["new", "--host", "box", "-n", "far"]);
    const page = await paired(laptop, { ...PHONE, permissions: ["notifications"] });
    const { origin } = new URL(page.url());
    assert.equal((await laptop.json(["web", "ls"])).devices[0].push, false);
    // Chromium's own push service cannot be reached from a test.
    await page.evaluate(
      (given) => PushManager.prototype.subscribe = () => Promise.resolve({ toJSON: () => given }),
      service.subscription,
    );
    await page.getByRole("link", { name: "Hosts" }).click();
    await page.button("Turn on notifications").click();
    await page.shows("Notifications are on");
    await page.open("watched");
    await page.prompt("ask execute seen");
    await page.button("Allow").click({ trial: true });
    await laptop.ok(["send", "box/far", "--no-wait", "ask execute deploy"]);
    const message = await service.next();
    assert.deepEqual(message, {
      event: "approval",
      title: "box/far needs you",
      body: "deploy",
      session: `box/${sessionId}`,
    });

    const devTools = await page.context().newCDPSession(page);
    const registered = new Promise((resolve) =>
      devTools.on(
        "ServiceWorker.workerRegistrationUpdated",
        ({ registrations: [first] }) => first && resolve(first),
      )
    );
    await devTools.send("ServiceWorker.enable");
    const { registrationId } = await registered;
    const [worker] = page.context().serviceWorkers();
    // Chromium can lose a notification if the list is asked for while it is being shown.
    await worker.evaluate(() => {
      const show = registration.showNotification.bind(registration);
      registration.showNotification = (...given) => show(...given).then(() => self.hasShown = true);
    });
    await devTools.send("ServiceWorker.deliverPushMessage", {
      origin,
      registrationId,
      data: JSON.stringify(message),
    });
    await until(() => worker.evaluate(() => self.hasShown));
    const shown = await until(() =>
      worker.evaluate(async () =>
        (await registration.getNotifications()).map(({ title, body }) => [title, body])[0]
      )
    );
    assert.deepEqual(shown, ["box/far needs you", "deploy"]);
    await worker.evaluate(async () => {
      const [notification] = await registration.getNotifications();
      dispatchEvent(new NotificationEvent("notificationclick", { notification }));
    });
    await page.getByRole("article", { name: "box/far: deploy" }).waitFor();
    assert.deepEqual((await devTools.send("Page.getAppManifest")).errors, []);
  },
);

test(
  "a prompt for a host that is down outlives the page, and one that is refused can still be read",
  CHROMIUM,
  async (world) => {
    const [laptop, box] = [scriptedMachine(world, "laptop"), scriptedMachine(world, "box")];
    await world.link(laptop, box);
    await laptop.ok(["new", "--host", "box", "-n", "s"]);
    await laptop.ok(["new", "-n", "doomed"]);
    const page = await paired(laptop, PHONE);
    await page.open("doomed");
    await page.context().setOffline(true);
    await page.prompt("say too late");
    await laptop.ok(["kill", "doomed", "--purge"]);
    await page.context().setOffline(false);
    await page.evaluate(() => location.hash = "#/");
    await page.getByRole("article").filter({ hasText: "a session that is gone" }).getByText("say too late")
      .waitFor();
    await audit(page, "unsent");

    await page.open("box/s");
    await box.ok(["daemon", "stop"]);
    await page.prompt("say later");
    await page.shows("Waits for box");
    await audit(page, "host-down");
    await page.close();
    await box.ok(["daemon", "start"]);
    await until(() => promptsIn(box.path("journal")).join() === "say later");
  },
);
