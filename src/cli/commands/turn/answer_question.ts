/** `answer`: reads a question's values from the arguments, or from a picker. */
import { fetchRequest } from "../../../client/fetch_request.ts";
import { mainField } from "../../../protocol/answers.ts";
import { Failure } from "../../../protocol/failure.ts";
import type { FieldValues, PendingRequest, QuestionField, Session } from "../../../protocol/shapes.ts";
import { inertLine } from "../../../system/inert_text.ts";
import { acpmux } from "../../../system/shell_words.ts";
import type { Context } from "../../framework/context.ts";

/** Answers the question `id`, or the only one, and prints which it was. */
export async function answerQuestion(
  context: Context,
  ref: string,
  id: string | undefined,
  words: string[],
): Promise<void> {
  const { call } = context.daemon;
  const { session } = await call("info", { session: ref });
  const [question, other] = session.pending.filter((it) => it.type === "question" && it.id === (id ?? it.id));
  // Without exactly one, the daemon says what is wrong.
  const target = { session: session.ref, id: other ? undefined : question?.id ?? id };
  const values = question && !other ? await valuesFor(context, session, question, words) : {};
  const done = values ? await call("answer", { ...target, values }) : await call("deny", target);
  const answer = values ? "answered" : "denied";
  context.print(
    { ref: session.ref, id: done.id, title: done.title, answer },
    () => inertLine(`${answer} in ${session.ref}: ${done.title}`),
  );
}

/** Null when the person declines. */
async function valuesFor(
  context: Context,
  session: Session,
  question: PendingRequest,
  words: string[],
): Promise<FieldValues | null> {
  const { fields = [] } = question;
  const invalid = (why: string) =>
    new Failure(
      "question.invalid_answer",
      `${why}. ${inertLine(describeFields(fields))}`,
      {
        fields: fields.map(({ name }) => name),
        choices: mainField(fields)?.choices?.map(({ value }) => value),
        try: acpmux("pending", session.ref),
      },
    );
  if (words.length > 0) return readWords(fields, words, invalid);
  const whole = context.interactive && await fetchRequest(context.daemon.call, session, question, {});
  if (!whole || whole.type !== "question") throw invalid("the question needs a value");
  return await (await import("../../terminal/picker_prompt.ts")).pickOnce(context, session, whole);
}

function describeFields(fields: QuestionField[]): string {
  const choices = mainField(fields)?.choices?.map(({ value }) => value);
  return choices
    ? `The choices are ${choices.join(", ")}`
    : `Its fields are ${fields.map(({ name }) => name).join(", ")}`;
}

/** The values that some arguments give. A field of several choices may be repeated. */
function readWords(
  fields: QuestionField[],
  words: string[],
  invalid: (why: string) => Error,
): FieldValues {
  const main = mainField(fields);
  const given = new Map<QuestionField, string[]>();
  for (const word of words) {
    const named = fields.filter(({ name }) => word.startsWith(`${name}=`)).at(-1);
    const looksNamed = /^[\w.-]+=/.test(word) && !main?.choices?.some(({ value }) => value === word);
    const field = named ?? (looksNamed ? undefined : main);
    if (!field) throw invalid(`"${word}" is not FIELD=VALUE for one of the question's fields`);
    given.set(field, [...given.get(field) ?? [], named ? word.slice(named.name.length + 1) : word]);
  }
  return Object.fromEntries(
    [...given].map(([{ name, type }, texts]) => [name, type === "array" ? texts : texts.join(" ")]),
  );
}
