/** The fields of an agent's question. */
import type { FieldValues, QuestionField } from "../../src/protocol/shapes.ts";
import { inert, inertLine } from "../../src/system/inert_text.ts";
import { useMemo } from "preact/hooks";
import { store, stored } from "../state/saved.ts";

const YES_OR_NO: QuestionField["choices"] = [{ value: "true", title: "Yes" }, {
  value: "false",
  title: "No",
}];

/** What has been filled in is kept under `keptAs` through a change of view and a reload, unless it is secret. */
export function QuestionFields({ fields, keptAs }: { fields: QuestionField[]; keptAs: string }) {
  const key = `answer ${keptAs}`;
  const kept = useMemo(() => new Map(Object.entries(stored<FieldValues>(key) ?? {})), []);
  const keep = ({ currentTarget }: { currentTarget: HTMLElement }) => {
    const values = Object.entries(valuesIn(new FormData(currentTarget.closest("form")!), fields));
    store(
      key,
      Object.fromEntries(values.filter(([name]) => !fields.find((field) => field.name === name)?.secret)),
    );
  };
  return (
    <div class="fields" onInput={keep}>
      {fields.map((field, at) => (
        <Field
          key={at}
          field={{ ...field, default: kept.get(field.name) ?? field.default }}
          name={`field-${at}`}
        />
      ))}
    </div>
  );
}

/** What has been filled in. The daemon reads each text by its field's type. */
export function valuesIn(form: FormData, fields: QuestionField[]): FieldValues {
  return Object.fromEntries(
    fields.flatMap(({ name, type, required, default: usual }, at): [string, string | string[]][] => {
      const given = form.getAll(`field-${at}`).map(String).filter(Boolean);
      if (type === "array") return given.length > 0 || required || usual ? [[name, given]] : [];
      return given.length > 0 ? [[name, given[0]!]] : [];
    }),
  );
}

function Field({ field, name }: { field: QuestionField; name: string }) {
  const { type, required, description, secret } = field;
  const title = inertLine(field.title ?? field.name) + (required ? "" : " (optional)");
  const choices = field.choices ?? (type === "boolean" ? YES_OR_NO : undefined);
  const about = description && <span class="hint">{inert(description)}</span>;
  const usual = [field.default ?? []].flat().map(String);
  if (!choices) {
    const inputMode = type === "number" || type === "integer" ? "decimal" : "text";
    const common = { name, required, inputMode, autocomplete: "off", defaultValue: usual[0] } as const;
    return (
      <label class="field">
        <span>{title}</span>
        {about}
        {secret ? <input type="password" {...common} /> : <input type="text" {...common} />}
      </label>
    );
  }
  return (
    <fieldset>
      <legend>{title}</legend>
      {about}
      {choices.map(({ value, title = value, description }) => {
        const common = { name, value, defaultChecked: usual.includes(value) };
        return (
          <label key={value} class="choice">
            {type === "array"
              ? <input type="checkbox" {...common} />
              : <input type="radio" required={required} {...common} />}
            <span>{inertLine(title)}{description && <span class="hint">{inert(description)}</span>}</span>
          </label>
        );
      })}
    </fieldset>
  );
}
