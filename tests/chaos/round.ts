/** What the parts of one round share, and the way that they call the laptop's daemon through faults. */
import { within } from "../support/until.ts";
import { randomOf } from "./random.ts";
import { Tally } from "./tally.ts";

const OUTAGES = /^(daemon\.disconnected|host\.(link_lost|unreachable)|ssh\.(failed|refused|no_route))$/;
/** How long a full disk may still be the cause of a failure once it has room. */
const AFTER_FULL_MS = 1000;
/** Long work is left to the faults until they have interrupted it this often, and then its machines are spared. */
const EXPOSED_ATTEMPTS = 2;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Round {
  tally = new Tally();
  /** The sessions that have been started and not yet purged. */
  sessions = new Set();
  /** What happened when, to read after a failure. */
  timeline = [];
  /** The faults are over, and the work is to be wound up. */
  calm = false;
  failed = false;

  /** `patience` is how long anything may go without progress, in ms. */
  constructor({ seed, sites, journals, patience }) {
    Object.assign(this, { seed, sites, journals, patience, laptop: sites[0] });
  }

  random(name) {
    return randomOf(this.seed, name);
  }

  log(line) {
    if (this.failed) throw new Error("The round has failed");
    this.timeline.push(`${new Date().toISOString()} ${line}`);
  }

  /** Where a fault can meet work that the laptop does on these sites. */
  placesOf(...sites) {
    return [this.laptop, ...sites, ...sites.flatMap(({ network }) => network ?? [])];
  }

  /** One call on the laptop's daemon. */
  call(method, params) {
    const answer = this.laptop.client.call(method, params);
    return within(answer, () => `an answer to ${method} ${params.session ?? ""}`, 2 * this.patience);
  }

  /**
   * Repeats `attempt` for as long as a fault accounts for its failure: an outage, a full disk on one of `sites` or the
   * laptop, or what `excuses` accepts. With `long`, the sites are sheltered once it has failed a few times.
   */
  async persist(sites, attempt, { excuses = () => false, long = false } = {}) {
    const [involved, end] = [[...new Set([this.laptop, ...sites])], performance.now() + 2 * this.patience];
    using shelter = new DisposableStack();
    for (let interrupted = 0;;) {
      const began = performance.now();
      try {
        return await attempt();
      } catch (error) {
        if (!error.reason) throw error;
        if (error.reason !== "daemon.disconnected" || long) this.log(error.message);
        const full = involved.some(({ fullAt }) => fullAt > began - AFTER_FULL_MS);
        if (!OUTAGES.test(error.reason) && !excuses(error, began)) {
          if (!full || error.reason === "internal") {
            throw new Error(`no fault accounts for this failure: ${error.message}`);
          }
          this.tally.note(`refused on a full disk: ${error.reason}`);
        }
        if (this.failed || performance.now() > end) throw new Error(`it goes on failing: ${error.message}`);
      }
      const struck = involved.some(({ disruptedAt }) => disruptedAt > began);
      if (long && struck && ++interrupted === EXPOSED_ATTEMPTS) {
        for (const site of involved) shelter.adopt(site.sheltered++, () => site.sheltered--);
      }
      await pause(100);
    }
  }
}
