/** Fits a result to what its reader understands, so that one new value does not cost it a whole page. */
import {
  ADDED_VALUES,
  isReleased,
  type Kind,
  nearestPolicy,
  nearestStatus,
  RELEASED,
  standInFor,
} from "./fallbacks.ts";
import { type Method, METHODS } from "./methods.ts";
import { replaceUnparsed } from "./parts.ts";
import { Encoded } from "./rpc.ts";
import * as s from "./shapes.ts";
import { isObject, type Status } from "./vocabulary.ts";

/** What follows `"seq":` in a stored event of a released type. */
const RELEASED_EVENT = String.raw`\d+,"at":"[^"]*","promptId":(?:null|"[^"\\]*"),"type":"(?:${
  RELEASED.event.join("|")
})"`;

/**
 * Matches the text of any page with an event that the first release cannot parse, even of a type that this build
 * lacks too. It may match other text, such as an event whose fields are in another order, which only costs a parse.
 */
const UNRELEASED_EVENT = new RegExp(
  `"seq":(?!${RELEASED_EVENT})|"answer":"(?!(?:${RELEASED.answer.join("|")})")`,
);

/** One end of a connection, as a reader of results. */
export class Reader {
  /** This build. */
  static readonly CURRENT = new Reader(ADDED_VALUES);
  /** The first release, and any client that does not say what it understands. */
  static readonly RELEASED = new Reader(undefined);

  /** This build's values that the reader lacks, as JSON text. */
  readonly #lacking: string[];

  /** `understands` is its list from `initialize`. A reader that gives one also passes over what it does not know. */
  constructor(private readonly understands: readonly string[] | undefined) {
    this.#lacking = ADDED_VALUES.filter((value) => !understands?.includes(value))
      .map((value) => JSON.stringify(value.slice(value.indexOf(".") + 1)));
  }

  /** This daemon's answer as the reader is sent it. JSON text is parsed only if it may have to change. */
  answer(method: Method, answer: unknown): unknown {
    if (this.understands && this.#lacking.length === 0) return answer;
    if (!(answer instanceof Encoded)) return this.fit(method, answer);
    const { json } = answer;
    const mayChange = this.#lacking.some((value) => json.includes(value)) ||
      !this.understands && UNRELEASED_EVENT.test(json);
    return mayChange ? this.fit(method, answer.decode()) : answer;
  }

  /** A result, which need not be valid, with a stand-in for each value that the reader does not know. */
  fit(method: Method, result: unknown): unknown {
    const schema = METHODS[method].result;
    let fitted = replaceUnparsed(schema, result, s.session, (session) => this.session(session));
    fitted = replaceUnparsed(schema, fitted, s.event, (event) => this.#event(event));
    return replaceUnparsed(
      schema,
      fitted,
      s.policies,
      (list) => Array.isArray(list) ? list.filter((policy) => !this.#lacks("policy", policy)) : list,
    );
  }

  /** A session as the reader is sent it. */
  session(session: unknown): unknown {
    if (!isObject(session)) return session;
    return {
      ...session,
      ...this.#lacks("status", session.status) && { status: nearestStatus(session) },
      ...this.#lacks("policy", session.policy) && { policy: nearestPolicy(session.policy) },
    };
  }

  /** The status that the reader is shown for a session, which is the one that it would filter by. */
  status(session: s.Session): Status {
    return this.#lacks("status", session.status) ? nearestStatus(session) : session.status;
  }

  #event(event: unknown): unknown {
    if (!isObject(event)) return event;
    const lacks = this.#lacks("event", event.type) ||
      event.type === "answer" && this.#lacks("answer", event.answer);
    return lacks ? standInFor(event) : event;
  }

  /** A value that is not a string is not a newer one but a wrong one, and is left for the schema to refuse. */
  #lacks(kind: Kind, value: unknown): boolean {
    return typeof value === "string" && !isReleased(kind, value) &&
      !this.understands?.includes(`${kind}.${value}`);
  }
}
