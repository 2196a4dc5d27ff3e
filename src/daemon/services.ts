import type { Tokens } from "../config/tokens.ts";
import type { Principal } from "../guard/authority.ts";
import type { Hosts } from "../hosts/hosts.ts";
import type { Api, Method, Params, Result } from "../protocol/methods.ts";
import type { Reader } from "../protocol/reader.ts";
import type { Channel } from "../protocol/channel.ts";
import type { Failure } from "../protocol/failure.ts";
import type { Encoded, Rpc } from "../protocol/rpc.ts";
import type { Session } from "../protocol/shapes.ts";
import type { SessionContext } from "../sessions/daemon_context.ts";
import type { Database } from "../store/database.ts";
import type { Sessions } from "../sessions/sessions.ts";
import type { ChangeSignal } from "../system/waiting.ts";
import type { Leases } from "./leases.ts";
import type { Listener } from "./listener.ts";
import type { Notifier } from "./notifier.ts";
import type { Heard } from "./offline/heard.ts";
import type { Outbox } from "./offline/outbox.ts";

/** What the rest of the daemon needs of the page. */
export interface PageService {
  changed(before: Session | undefined, after: Session): void;
  close(): Promise<void>;
}

/** The parts of a running daemon. */
export interface Services extends SessionContext {
  db: Database;
  tokens: Tokens;
  sessions: Sessions;
  hosts: Hosts;
  listener: Listener;
  leases: Leases;
  notifier: Notifier;
  /** What is kept for hosts that are down. The outbox is opened once it has a prompt. */
  offline: { heard: Heard; outbox?: Outbox };
  web: {
    /** It is loaded once the page is on, or is asked about. */
    page?: PageService;
    /** Why the page is not served as the config says. */
    problem?: Failure;
  };
  /** Serves a caller that a listener has let in. */
  serve(channel: Channel, principal: Principal): Rpc;
  /** Any session or link, here or elsewhere, has changed; `stamp` then has a new value. */
  fleet: { changed: ChangeSignal; stamp: number };
  /** Stops the daemon once the present answers are out. */
  stop(): void;
}

/** One request: who makes it, what they understand, and the signal that aborts when they leave. */
export interface Request extends Services {
  principal: Principal;
  reader: Reader;
  signal: AbortSignal;
  /** Aborts when the connection that it came on has ended. */
  connection: AbortSignal;
}

/** A request whose handler calls other methods, on any machine, for the same caller. Their failures have no remedy yet. */
export interface RoutingRequest extends Request {
  call: Api;
}

/** A result, possibly as JSON text. */
export type Answer<M extends Method> = Result<M> | Encoded<Result<M>>;

/** The code that answers these methods on this daemon. Access has been checked by then. */
export type Handlers<Some extends Method, R = Request> = {
  [M in Some]: (params: Params<M>, request: R) => Answer<M> | Promise<Answer<M>>;
};
