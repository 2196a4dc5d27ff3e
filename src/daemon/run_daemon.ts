/** The daemon's life: take the lock, put the parts together, serve, and shut down. */
import { ConfigFile } from "../config/config_file.ts";
import { Tokens } from "../config/tokens.ts";
import { principalFor, restrictionsFor } from "../guard/authority.ts";
import { Hosts } from "../hosts/hosts.ts";
import { Failure } from "../protocol/failure.ts";
import type { Api } from "../protocol/methods.ts";
import type { Rpc } from "../protocol/rpc.ts";
import { VERSION } from "../protocol/version.ts";
import { Database } from "../store/database.ts";
import { checkNotLost } from "../store/integrity.ts";
import { loadPart } from "../sessions/daemon_context.ts";
import { nextRevision } from "../sessions/revision.ts";
import { Sessions } from "../sessions/sessions.ts";
import { type Log, openLog } from "../system/daemon_log.ts";
import { recordDaemon } from "../system/daemon_process.ts";
import { connectToDaemon, type Home, lockFile, makeHome } from "../system/home.ts";
import { releaseFreeMemory, setCloseOnExec } from "../system/libc.ts";
import { entryAt } from "../system/paths.ts";
import { entriesIn, statIfPresent } from "../system/strict_paths.ts";
import { ChangeSignal, delay } from "../system/waiting.ts";
import { serveConnection } from "./connection.ts";
import { apiFor } from "./dispatch.ts";
import { Leases, leaseStore } from "./leases.ts";
import { Listener } from "./listener.ts";
import { createNotifier } from "./notifier.ts";
import { Heard } from "./offline/heard.ts";
import type { Services } from "./services.ts";
import { watchAll } from "./session_watcher.ts";
import { EXPIRY_CHECK_MS, removeExpired } from "./temporary_files.ts";
import { listenOnSocket } from "./unix_listener.ts";

/** How long a daemon that is stopping gets to let go of the lock. */
const LOCK_WAIT_MS = 15_000;
/** How often the config, the socket and the home itself are looked at. */
const UPKEEP_MS = 1000;
/** How often freed memory is given back to the system. */
const TRIM_MS = 15_000;

/** Runs the daemon until it is stopped, calling `onReady` once it serves. The caller must exit at once afterwards. */
export async function runDaemon(home: Home, onReady: () => void): Promise<void> {
  Deno.env.delete("ACPMUX_SESSION");
  setCloseOnExec();
  makeHome(home);
  const lock = await takeLock(home);
  const log = openLog(home.log);
  const stopped = Promise.withResolvers<void>();
  const ownsHome = () => statIfPresent(`${home.path}/daemon.lock`)?.ino === lock.statSync().ino;
  const services = assemble(home, log, () => void setTimeout(stopped.resolve), ownsHome);
  const { config, hosts, listener, sessions, db, offline } = services;
  surviveFaults(log);
  // Handled rather than ignored, so that agents do not inherit an ignored signal.
  for (const signal of ["SIGTERM", "SIGINT", "SIGQUIT"] as const) {
    Deno.addSignalListener(signal, services.stop);
  }
  Deno.addSignalListener("SIGHUP", () => config.refresh());

  const followConfig = () => {
    hosts.reconcile();
    offline.heard.forgetOthers();
    // The change may have been noticed inside a commit, and commits do not nest.
    setTimeout(() => sessions.reconsider());
    return Promise.all(
      [listener.apply(config.current.websocket), followPage(services)].map((applied) =>
        applied.catch((error) => log(Failure.from(error).message))
      ),
    );
  };
  config.onChange = followConfig;
  hosts.reconcile();
  // This comes before any listener, since it clears the folder that new transfers go into.
  await recoverCode(services).catch((error) =>
    log(`cannot clear away the last daemon's transfers: ${error}`)
  );
  if (entriesIn(home.outbox).length > 0) {
    (await loadPart(() => import("./offline/handlers.ts"))).outboxOf(services);
  }
  await followConfig();
  const connections = new Set<Rpc>();
  let closeSocket = await listenOnSocket(services, connections);
  log(`acpmux ${VERSION} started, pid ${Deno.pid}`);
  onReady();

  const upkeep = setInterval(async () => {
    // Without its lock file a second daemon could start, and without its home there is nothing to serve.
    if (!ownsHome()) return services.stop();
    db.maintain();
    services.leases.sweep();
    offline.outbox?.sweep();
    offline.heard.look();
    config.refresh();
    if (entryAt(home.socket)) return;
    closeSocket();
    closeSocket = await listenOnSocket(services, connections);
  }, UPKEEP_MS);

  const expire = () =>
    Promise.try(removeExpired, home).catch((error) => log(`cannot remove expired files: ${error}`));
  const timers = [upkeep, setInterval(expire, EXPIRY_CHECK_MS), setInterval(releaseFreeMemory, TRIM_MS)];
  expire();

  await stopped.promise;
  timers.forEach(clearInterval);
  closeSocket();
  for (const rpc of connections) rpc.notify("_acpmux/stopping", {});
  await Promise.all([
    ...[...connections].map((rpc) => rpc.close()),
    listener.close(),
    services.web.page?.close(),
    hosts.close(),
  ]);
  // A home that has only been moved still has its agents.
  if (lock.statSync().nlink === 0) await sessions.endUnreachableAgents();
  sessions.close();
  log("stopped");
  db.close();
}

function assemble(home: Home, log: Log, stop: () => void, ownsHome: () => boolean): Services {
  const context = { home, log, config: new ConfigFile(home.config), restrictionsFor };
  const tokens = new Tokens(home.tokens);
  checkNotLost(home);
  const db = new Database(home.database, {
    log,
    ownsHome,
    lost: stop,
    damaged: () => void setTimeout(() => services.sessions.wakeAll()),
  });
  const fleet = { changed: new ChangeSignal(), stamp: nextRevision() };
  const api: Api = (...call) =>
    apiFor(services, principalFor("local"), new AbortController().signal)(...call);
  const [notifier, heard] = [createNotifier(context, api), new Heard(() => services)];
  const web: Services["web"] = {};
  // It is first called while the sessions are being picked up, before there are `services`.
  const watcher = watchAll([
    () => {
      fleet.stamp = nextRevision();
      fleet.changed.notify();
    },
    (before, after) => after && notifier.changed(before, after),
    (before, after) => after && web.page?.changed(before, after),
    (before, after) => heard.changed(before, after),
  ], log);
  const serve: Services["serve"] = (channel, principal) => serveConnection(channel, { principal }, services);
  const services: Services = {
    ...context,
    db,
    tokens,
    fleet,
    notifier,
    offline: { heard },
    leases: new Leases(leaseStore(db), {
      api,
      isDown: (name) => services.hosts.all().some((host) => host.name === name && !host.connected),
      log,
    }),
    stop,
    sessions: new Sessions(db, context, watcher),
    hosts: new Hosts(db, tokens, context, watcher),
    web,
    serve,
    listener: new Listener(context, tokens, serve),
  };
  return services;
}

/** Keeps the page in step with the config. While it has never been on, none of it is loaded. */
async function followPage(services: Services): Promise<void> {
  const { web, config } = services;
  if (!web.page && !config.current.web.listen) return;
  try {
    await (await loadPart(() => import("./web/page.ts"))).pageOf(services).apply(config.current.web);
  } catch (error) {
    throw web.problem = Failure.from(error);
  }
}

/** Picks up after a daemon that was in the middle of a transfer or a move. */
async function recoverCode(services: Services): Promise<void> {
  const { transfers, moves } = services.home;
  if (entriesIn(transfers).length + entriesIn(moves).length === 0) return;
  const { recover } = await loadPart(() => import("./code/handlers.ts"));
  await recover(services, apiFor(services, principalFor("local"), new AbortController().signal));
}

/** Takes the home's lock, waiting for a daemon that is on its way out. */
async function takeLock(home: Home): Promise<Deno.FsFile> {
  const lock = lockFile(home, "daemon");
  for (const deadline = performance.now() + LOCK_WAIT_MS; !lock.tryLockSync(true); await delay(10)) {
    const other = await connectToDaemon(home);
    other?.close();
    if (other || performance.now() > deadline) {
      const state = other ? "already runs" : "holds the lock but does not answer";
      throw new Failure("daemon.already_running", `a daemon for ${home.path} ${state}`, {
        try: "acpmux daemon status",
      });
    }
  }
  recordDaemon(lock);
  return lock;
}

/** Every stored change is atomic, so one request's fault is no reason to drop the others. */
function surviveFaults(log: Log): void {
  const note = (event: Event, error: unknown) => {
    event.preventDefault();
    log(`unexpected: ${error instanceof Error ? error.stack : error}`);
  };
  addEventListener("unhandledrejection", (event) => note(event, event.reason));
  addEventListener("error", (event) => note(event, event.error));
}
