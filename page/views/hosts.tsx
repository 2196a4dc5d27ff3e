/** Hosts: which are up and why one is not; and this device's push messages. */
import { useState } from "preact/hooks";
import { Failure, messageOf } from "../../src/protocol/failure.ts";
import type { HostSummary } from "../../src/protocol/methods.ts";
import { BASE64URL } from "../../src/protocol/page_login.ts";
import { inertLine } from "../../src/system/inert_text.ts";
import { acpmux } from "../../src/system/shell_words.ts";
import { Bar, Command, Problem } from "../parts/basics.tsx";
import { call, fleet, link, sessions } from "../state/daemon.ts";
import { useAction, useRead } from "../state/use_call.ts";

const plural = (count: number) => `${count} session${count === 1 ? "" : "s"}`;

async function subscribe(key: string): Promise<void> {
  if (await Notification.requestPermission() !== "granted") {
    throw new Failure(
      "access.denied",
      "this browser has not been allowed to show notifications; change that in its settings for this site",
    );
  }
  await unsubscribe();
  const { pushManager } = await navigator.serviceWorker.ready;
  const made = await pushManager.subscribe({
    userVisibleOnly: true,
    applicationServerKey: Uint8Array.fromBase64(key, BASE64URL),
  })
    .catch((error) => {
      throw new Failure("internal", `the browser's push service did not take it: ${messageOf(error)}`);
    });
  const { endpoint = "", keys: { auth = "", p256dh = "" } = {} } = made.toJSON();
  await call("push", { subscription: { endpoint, keys: { auth, p256dh } } });
}

async function unsubscribe(): Promise<void> {
  await call("push", { subscription: null });
  await (await (await navigator.serviceWorker.ready).pushManager.getSubscription())?.unsubscribe();
}

export function Hosts() {
  const [changes, setChanges] = useState(0);
  const { value: device } = useRead((signal) => call("push", {}, signal), [changes]);
  const { run, problem, isBusy } = useAction();
  const hosts = fleet.value?.hosts ?? [];
  const toggle = () =>
    run(() =>
      (device!.subscribed ? unsubscribe() : subscribe(device!.key)).finally(() => setChanges(changes + 1))
    );
  return (
    <section class="pane">
      <Bar title="Hosts" />
      <div class="scroll">
        <div class="column">
          <article class="card">
            <h3>
              <span class="grow">{device?.machine ?? "This machine"}</span>
              <UpOrDown isUp={link.value === "up"} />
            </h3>
            <p class="hint">
              Serves this page · {plural(
                sessions.value.filter(({ host, status }) => host === null && status !== "closed").length,
              )}
            </p>
          </article>
          {hosts.map((host) => <Host key={host.name} host={host} />)}
          {hosts.length === 0 && (
            <Command
              label="To add a machine that you reach by ssh, in a terminal:"
              line="acpmux host setup HOST"
            />
          )}
          <h3 class="heading">This device{device && `: ${device.name}`}</h3>
          <article class="card">
            <h3>
              <span class="grow">Notifications are {device?.subscribed ? "on" : "off"}</span>
            </h3>
            <p class="hint">
              For a request, a question, a finished turn or a crash, unless you are looking at that session.
            </p>
            {"PushManager" in self
              ? (
                <button type="button" disabled={!device || isBusy} onClick={toggle}>
                  {device?.subscribed ? "Turn off" : "Turn on"} notifications
                </button>
              )
              : (
                <p>
                  This browser has no push here. On an iPhone or iPad, choose Share and Add to Home Screen,
                  open it from there, and pair it with a new code.
                </p>
              )}
            <Problem of={problem} />
          </article>
          {device && (
            <Command label="To cut this device off, in a terminal:" line={acpmux("web", "rm", device.name)} />
          )}
        </div>
      </div>
    </section>
  );
}

function UpOrDown({ isUp }: { isUp: boolean }) {
  return <span class={isUp ? "status busy" : "status failed"}>{isUp ? "up" : "down"}</span>;
}

function Host(
  { host: { name, url, connected, version, servedAs, sessions, note, error } }: { host: HostSummary },
) {
  const { run, isBusy } = useAction();
  return (
    <article class="card">
      <h3>
        <span class="grow">{name}</span>
        <UpOrDown isUp={connected} />
      </h3>
      <p class="hint">{inertLine([url, version, plural(sessions)].filter(Boolean).join(" · "))}</p>
      {servedAs === "remote" && (
        <p>{inertLine(note ?? "It is linked by the token alone, so its requests are allowed only there.")}</p>
      )}
      {!connected && error && (
        <Problem of={{ message: error.message, facts: { try: acpmux("host", "doctor", name), ...error } }} />
      )}
      {!connected && (
        <button
          type="button"
          disabled={isBusy}
          onClick={() => run(() => call("hosts", { dial: name }))}
        >
          {isBusy ? "Dialling…" : "Dial now"}
        </button>
      )}
    </article>
  );
}
