/** A repeatable stream of choices. Each `name` has its own, so that one lane's pace does not shift another's choices. */
export function randomOf(seed, name) {
  let state = [...`${seed} ${name}`].reduce(
    (hash, char) => Math.imul(hash ^ char.charCodeAt(0), 16777619),
    1,
  );
  // mulberry32
  function fraction() {
    state = state + 0x6d2b79f5 | 0;
    let mixed = Math.imul(state ^ state >>> 15, state | 1);
    mixed ^= mixed + Math.imul(mixed ^ mixed >>> 7, mixed | 61);
    return ((mixed ^ mixed >>> 14) >>> 0) / 2 ** 32;
  }
  const below = (limit) => Math.floor(fraction() * limit);
  const shuffled = (items) =>
    items.map((item) => [fraction(), item]).sort(([a], [b]) => a - b).map(([, item]) => item);
  return {
    below,
    shuffled,
    oneOf: (items) => items[below(items.length)],
    /** Deals from a pack with `counts[card]` of each card, which is shuffled again when it runs out. */
    *deal(counts) {
      for (;;) yield* shuffled(Object.entries(counts).flatMap(([card, count]) => Array(count).fill(card)));
    },
  };
}
