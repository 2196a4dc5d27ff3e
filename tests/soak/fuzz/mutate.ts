/** Small changes to valid inputs, which get further into a parser than nonsense does. */
import { Buffer } from "node:buffer";

/** Every `[holder, key]` in a JSON value, at any depth. */
function placesIn(value) {
  if (typeof value !== "object" || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...placesIn(value[key])]);
}

/** A copy of a JSON value with one part removed, repeated, swapped or replaced. `text(key)` makes a new string. */
export function mutateJson(random, value, text = () => random.text()) {
  const root = JSON.parse(JSON.stringify([value]));
  const places = placesIn(root);
  const [holder, key] = random.pick(places.length > 1 ? places.slice(1) : places);
  const old = holder[key];
  const alike = places.map(([other, at]) => other[at]).filter((other) => typeof other === typeof old);
  const sameType = {
    string: () => text(key),
    number: () => random.pick([old + 1, old - 1, random.number()]),
    boolean: () => !old,
    object: () => Array.isArray(old) ? random.pick([[], [...old, ...old], old.toReversed()]) : {},
  }[typeof old];
  const choice = random.next();
  if (choice < 0.12 && holder !== root) Array.isArray(holder) ? holder.splice(key, 1) : delete holder[key];
  else if (choice < 0.3) holder[key] = random.json(() => text(key));
  else if (choice < 0.5) holder[key] = structuredClone(random.pick(alike));
  else holder[key] = sameType();
  return root[0];
}

/** A copy of some bytes with a few of them flipped, cut, repeated or added. */
export function mutateBytes(random, original) {
  const bytes = Buffer.from(original);
  const at = random.pick([random.below(bytes.length), random.below(20), bytes.length - 1 - random.below(20)]);
  const [before, after] = [bytes.subarray(0, at), bytes.subarray(at)];
  return random.pick([
    () => (bytes[at] ^= 1 << random.below(8), bytes),
    () => (bytes[at] = random.pick([0, 0x0a, 0x22, 0x39, 0xff]), bytes),
    () => before,
    () => Buffer.concat([before, after.subarray(1 + random.below(40))]),
    () => Buffer.concat([before, after.subarray(0, 1 + random.below(40)), after]),
    () => Buffer.concat([before, random.bytes(1 + random.below(8)), after]),
    () => Buffer.concat([before, Buffer.from(random.text()), after]),
  ])();
}
