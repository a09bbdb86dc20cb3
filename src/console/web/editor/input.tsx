import type { RowField } from "../../../fields/index.js";
import { Button } from "../parts/controls.js";
import { state } from "../state.js";
import { labelOf, named, shown, t } from "../text.js";
import { namesOf } from "../words/index.js";
import type { FormValues } from "./values.js";

/** A row's field, or what names a new row. */
export type InputField = Pick<RowField, "kind"> &
  Partial<Pick<RowField, "choices" | "nullable" | "help" | "folded">> & { name: keyof FormValues };

interface InputProps {
  field: InputField;
  value: string;
  /** The stored text; undefined in a new row. */
  stored?: string;
  error?: string;
  /** Somebody else has stored another value, and one of the two must be chosen. */
  clash?: boolean;
  readOnly?: boolean;
  onChange(value: string): void;
}

export function Input({ field, value, stored, error, clash, readOnly, onChange }: InputProps) {
  const { name, kind, choices, nullable, help, folded } = field;
  const id = `field-${name}`;
  const common = {
    id,
    title: help?.[state.language],
    "aria-invalid": Boolean(error || clash),
    "aria-describedby": `${id}-note`,
  };
  const changed = stored !== undefined && stored !== value;
  return (
    <div class={`field ${choices ? "" : kind} ${changed ? "changed" : ""}`}>
      <label for={id}>{labelOf(name)}</label>
      {kind === "flag" ? (
        <input
          {...common}
          type="checkbox"
          checked={value === "true"}
          onChange={({ currentTarget }) => onChange(String(currentTarget.checked))}
        />
      ) : !choices ? (
        <input
          {...common}
          type="text"
          inputMode={kind === "whole" || kind === "percent" ? "numeric" : "text"}
          autocomplete="off"
          autocapitalize="off"
          spellcheck={false}
          readOnly={readOnly}
          list={name === "product" ? "products" : undefined}
          value={value}
          onInput={({ currentTarget }) => onChange(currentTarget.value)}
        />
      ) : (
        <select {...common} value={value} onChange={({ currentTarget }) => onChange(currentTarget.value)}>
          {(nullable ? ["", ...choices] : choices).map((option) => (
            <option key={option} value={option}>
              {shown(name, option)}
            </option>
          ))}
        </select>
      )}
      {name === "product" && (
        <datalist id="products">
          {namesOf("product").map((product) => (
            <option key={product} value={product} label={named(product, "product")} />
          ))}
        </datalist>
      )}
      <div id={`${id}-note`}>
        {error && <small class="line error">{error}</small>}
        {clash ? (
          <div class="clash">
            <small class="line error">{t("clash")}</small>
            <Button onClick={() => onChange(value)}>{t("mine", shown(name, value))}</Button>
            <Button onClick={() => onChange(stored ?? "")}>{t("theirs", shown(name, stored))}</Button>
          </div>
        ) : (
          changed && <small class="line">{t("was", shown(name, stored))}</small>
        )}
        {folded && !error && !clash && <small class="line">{help?.[state.language]}</small>}
      </div>
    </div>
  );
}
