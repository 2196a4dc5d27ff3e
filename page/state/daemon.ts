/** The connection to the daemon, and every session and host as it last told of them. */
import { computed, signal } from "@preact/signals";
import { Client, type ClientOptions } from "../../src/client/client.ts";
import { type Fleet, readFleet, watchFleet } from "../../src/client/fleet.ts";
import { stableRef, withRetry } from "../../src/client/follow.ts";
import { failedWith, Failure } from "../../src/protocol/failure.ts";
import type { Session } from "../../src/protocol/shapes.ts";
import { delay } from "../../src/system/waiting.ts";
import { proof } from "./device_key.ts";
import { openSocket } from "./socket.ts";

/** How much longer than a terminal the page pauses between two listings. */
const SLOWER = 3;
const PAUSE_AFTER_FAILURE_MS = 3000;

export const link = signal<"connecting" | "up" | "down" | "unpaired">("connecting");
export const fleet = signal<Fleet | undefined>(undefined);
/** Why the sessions cannot be listed, unless that is the network. */
export const fleetProblem = signal<Failure | undefined>(undefined);
export const sessions = computed(() => fleet.value?.sessions ?? []);

const options: ClientOptions = {
  build: "",
  claims: { heartbeat: true },
  async connect() {
    try {
      return await openSocket(await proof(), () => link.value = "down");
    } catch (error) {
      link.value = failedWith(error, "web.device_unknown") ? "unpaired" : "down";
      if (link.value === "unpaired") fleet.value = undefined;
      throw error;
    }
  },
  onConnect: (greeting) =>
    greeting.then(({ build }) => {
      // An upgraded daemon has another page.
      if ((options.build ||= build) !== build) location.reload();
      link.value = "up";
    }, () => {}),
};
export const { call } = new Client(options);

/** Takes what a call has said of a session, ahead of the next listing. */
export function heardOf(session: Session): void {
  const known = fleet.peek();
  const at = known?.sessions.findIndex((other) => stableRef(other) === stableRef(session)) ?? -1;
  if (!known || at >= 0 && known.sessions[at]!.revision >= session.revision) return;
  fleet.value = {
    ...known,
    sessions: at < 0 ? [...known.sessions, session] : known.sessions.with(at, session),
  };
}

function take(listed: Fleet): void {
  const known = new Map(sessions.peek().map((session) => [stableRef(session), session]));
  // A session that has not changed stays the same object, so that its row is not drawn again.
  const newest = (session: Session) => {
    const earlier = known.get(stableRef(session));
    const isReachable = earlier?.status !== "unreachable" && session.status !== "unreachable";
    return earlier && isReachable && earlier.revision >= session.revision ? earlier : session;
  };
  [fleet.value, fleetProblem.value] = [{ ...listed, sessions: listed.sessions.map(newest) }, undefined];
}

/** Keeps `fleet` up to date until the browser turns out not to be paired. */
export async function followFleet(): Promise<void> {
  while (link.peek() !== "unpaired") {
    try {
      const first = await withRetry(() => readFleet(call), {});
      take(first);
      for await (const listed of watchFleet(call, first, {}, SLOWER)) take(listed);
    } catch (error) {
      if (failedWith(error, "web.device_unknown")) return;
      fleetProblem.value = Failure.from(error);
      await delay(PAUSE_AFTER_FAILURE_MS);
    }
  }
}
