/** Values that fit a JSON Schema, so that whatever is declared later is fuzzed with no change here. */
import { Random } from "./random.ts";

/** A few ids, so that one call finds what another has left. */
export const UUIDS = [1, 2, 3].map((n) => `0000000${n}-0000-4000-8000-000000000000`);
/** Among these, something fits each pattern that the declarations have. */
const PATTERNED = ["x", "y.1", "constructor", "a".repeat(64), "b".repeat(40), "c".repeat(20), "box/x"];

export class FromSchema {
  /**
   * `hints` has, by a field's name, a function that gives its value. A string with neither a hint nor a pattern could
   * be taken for a path, an address or a command, so it is always a plain path in the folder `confinedTo`.
   */
  constructor(hints, confinedTo, random = new Random()) {
    Object.assign(this, { hints, confinedTo, random });
  }

  value(schema, name) {
    const { random } = this;
    const hinted = Object.hasOwn(this.hints, name) ? this.hints[name](schema) : undefined;
    if (hinted !== undefined) return hinted;
    if ("const" in schema) return schema.const;
    if (schema.enum) return random.pick(schema.enum);
    const choices = schema.anyOf ?? schema.oneOf;
    if (choices) return this.value(random.pick(choices), name);
    switch (random.pick([schema.type].flat())) {
      case "object":
        return this.object(schema);
      case "array":
        return random.some(2, () => this.value(schema.items ?? {}, name));
      case "boolean":
        return random.chance(0.6);
      case "integer":
      case "number":
        return random.chance(0.8)
          ? (schema.minimum > 0 ? schema.minimum : 0) + random.below(2)
          : random.number();
      case "string":
        return this.#string(schema);
      default:
        return null;
    }
  }

  /** It has the required fields, those in `usual` more often than not, and about two of the others. */
  object({ properties = {}, required = [], additionalProperties, propertyNames }, usual = []) {
    const { random } = this;
    const names = Object.keys(properties);
    const share = Math.min(0.4, 2 / names.length);
    const chosen = names.filter((name) =>
      required.includes(name) || random.chance(usual.includes(name) ? 0.7 : share)
    );
    const entry = () => [this.#string(propertyNames), this.value(additionalProperties)];
    return Object.fromEntries([
      ...chosen.map((name) => [name, this.value(properties[name], name)]),
      ...propertyNames ? random.some(2, entry) : [],
    ]);
  }

  #string({ format, pattern }) {
    if (format === "uuid") return this.random.pick(UUIDS);
    const plain = `${this.confinedTo}/${this.random.pick(["a", "b", "a/b"])}`;
    if (pattern === undefined || RegExp(pattern).test(plain)) return plain;
    return this.random.pick(PATTERNED.filter((text) => RegExp(pattern).test(text))) ?? plain;
  }
}
