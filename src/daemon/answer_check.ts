/** The daemon's check of an answer to a question. */
import { runInNewContext } from "node:vm";
import { invalidAnswer, parseAnswer } from "../protocol/answers.ts";
import { Failure } from "../protocol/failure.ts";
import { MAX_QUESTION_BYTES } from "../protocol/limits.ts";
import type { FieldValues, QuestionField } from "../protocol/shapes.ts";

const PATTERN_MS = 50;

/** The values as the agent gets them. @throws {Failure} When one does not fit. */
export function checkAnswer(fields: QuestionField[], given: FieldValues): FieldValues {
  if (JSON.stringify(given).length > MAX_QUESTION_BYTES) {
    throw new Failure("question.invalid_answer", `an answer takes ${MAX_QUESTION_BYTES >> 10} KiB at most`);
  }
  const values = parseAnswer(fields, given);
  const deadline = performance.now() + PATTERN_MS;
  for (const field of fields) {
    const [{ pattern }, value] = [field, values[field.name]];
    if (pattern !== undefined && typeof value === "string" && !matches(pattern, value, deadline)) {
      throw invalidAnswer(field, `has to match ${pattern}`);
    }
  }
  return values;
}

/** The pattern is the agent's, and could run for ever. One that is slow or malformed is left for the agent to check. */
function matches(pattern: string, text: string, deadline: number): boolean {
  const timeout = Math.floor(deadline - performance.now());
  try {
    return timeout < 1 ||
      runInNewContext("new RegExp(pattern, 'u').test(text)", { pattern, text }, { timeout });
  } catch {
    return true;
  }
}
