/** The choice that `word` most likely misspells, if any is near enough. */
export function closest(word: string, choices: Iterable<string>): string | undefined {
  let best: string | undefined;
  let limit = Math.min(3, Math.ceil(word.length / 3));
  for (const choice of choices) {
    if (Math.abs(choice.length - word.length) > limit) continue;
    const edits = distance(word.toLowerCase(), choice.toLowerCase());
    if (edits <= limit) [best, limit] = [choice, edits - 1];
  }
  return best;
}

/** The end of a message that offers the closest choice; empty when there is none. */
export function didYouMean(word: string, choices: Iterable<string>): string {
  const choice = closest(word, choices);
  return choice === undefined ? "" : `; did you mean "${choice}"?`;
}

/** Edit distance, with a swap of neighbours as one edit. */
function distance(a: string, b: string): number {
  const rows = [Array.from({ length: b.length + 1 }, (_, j) => j)];
  for (let i = 1; i <= a.length; i++) {
    const [row, above] = [[i], rows[i - 1]!];
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      const replaced = above[j - 1]! + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(
        Math.min(above[j]! + 1, row[j - 1]! + 1, replaced, swapped ? rows[i - 2]![j - 2]! + 1 : Infinity),
      );
    }
    rows.push(row);
  }
  return rows[a.length]![b.length]!;
}
