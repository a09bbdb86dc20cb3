import type { RowField } from "../../../fields/index.js";
import { Button } from "../parts.js";
import { state } from "../state.js";
import { t } from "../text.js";
import { labelOf, shown } from "./fields.js";

interface Props {
  field: Pick<RowField, "kind"> & Partial<Pick<RowField, "choices" | "nullable" | "help">> & { name: string };
  value: string;
  /** The stored text; undefined in a new row. */
  stored?: string;
  error?: string;
  /** Somebody else has stored another value, and one of the two must be chosen. */
  clash?: boolean;
  onChange(value: string): void;
}

export function Input({
  field: { name, kind, choices, nullable, help },
  value,
  stored,
  error,
  clash,
  onChange,
}: Props) {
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
      </div>
    </div>
  );
}
