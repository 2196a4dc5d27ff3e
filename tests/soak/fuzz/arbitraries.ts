/** The fast-check generators for inputs that can all be made beforehand. */
import * as fc from "fast-check";
import { runs, SEED } from "./random.ts";

export const sample = (arbitrary, count) => fc.sample(arbitrary, { seed: SEED, numRuns: runs(count) });
export const pick = (...values) => fc.constantFrom(...values);
export const anything = fc.oneof(
  fc.jsonValue({ maxDepth: 3 }),
  fc.string({ unit: "binary" }),
  pick({ toString: 1 }, "__proto__", "\0", -1, 1e308, ""),
);
export const mostly = (arbitrary) => fc.oneof({ arbitrary, weight: 5 }, anything);
