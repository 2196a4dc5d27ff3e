/** What a run has done. A fault counts as met if work was in flight where it struck, and such work counts as met too. */
export class Tally {
  /** Each of these has `{ count, met }` by kind. */
  faults = {};
  work = {};
  /** Counts of whatever else: events, and the failures that faults account for. */
  other = {};
  #inFlight = new Set();

  get faultCount() {
    return Object.values(this.faults).reduce((sum, { count }) => sum + count, 0);
  }

  /** Notes that work of these kinds has begun in these places, and returns the function that counts it as done. */
  begin(kinds, places) {
    const work = { places, met: false };
    this.#inFlight.add(work);
    return () => {
      this.#inFlight.delete(work);
      for (const kind of kinds) add(this.work, kind, { count: 1, met: +work.met });
    };
  }

  /** Whether work is in flight in a place: a site, its link or a session. */
  isBusy(place) {
    return this.#inFlight.values().some(({ places }) => places.includes(place));
  }

  /** Counts a fault that strikes now. */
  strike(kind, place) {
    add(this.faults, kind, { count: 1, met: +this.isBusy(place) });
    for (const work of this.#inFlight) work.met ||= work.places.includes(place);
  }

  note(what, count = 1) {
    this.other[what] = (this.other[what] ?? 0) + count;
  }

  /** Adds another's counts. */
  absorb({ faults, work, other }) {
    for (const [kind, counts] of Object.entries(faults)) add(this.faults, kind, counts);
    for (const [kind, counts] of Object.entries(work)) add(this.work, kind, counts);
    for (const [what, count] of Object.entries(other)) this.note(what, count);
  }

  toString() {
    const row = (label, ...cells) => label.padEnd(44) + cells.map((cell) => `${cell}`.padStart(16)).join("");
    const rows = (table) =>
      Object.keys(table).sort().map((kind) => row(`  ${kind}`, table[kind].count, table[kind].met));
    return [
      row("Faults", "struck", "work in flight"),
      ...rows(this.faults),
      row("Work", "done", "met a fault"),
      ...rows(this.work),
      "Also",
      ...Object.keys(this.other).sort().map((what) => row(`  ${what}`, this.other[what])),
    ].join("\n");
  }
}

function add(table, kind, { count, met }) {
  table[kind] ??= { count: 0, met: 0 };
  table[kind].count += count;
  table[kind].met += met;
}
