// Inputs that narrow a list. Each keeps its value in one parameter of the page's address.
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { narrow, route } from "../route.js";
import { t } from "../text.js";

const TYPING_MS = 200;

interface FilterProps {
  param: string;
  label: string;
}

interface TypedFilterProps extends FilterProps {
  type?: "search" | "date";
  /** What is shown while the address has no value. */
  fallback?: string;
  /** For a search that is too costly to run on half a name: it waits for Enter, or for the focus to leave. */
  whenDone?: boolean;
}

/** The box owns its text: writing the address's value back while somebody types would drop letters. */
export function TypedFilter({ param, label, type = "search", fallback = "", whenDone }: TypedFilterProps) {
  const asked = route().params[param] ?? fallback;
  const input = useRef<HTMLInputElement>(null);
  const typing = useRef({ sent: "", timer: 0 }).current;
  useLayoutEffect(() => {
    if (input.current && asked !== typing.sent) input.current.value = asked;
    typing.sent = asked;
  }, [asked]);
  useEffect(() => () => clearTimeout(typing.timer), []);

  function apply() {
    clearTimeout(typing.timer);
    // A date is not valid while its year is half typed.
    if (!input.current?.validity.valid || input.current.value.trim() === typing.sent) return;
    typing.sent = input.current.value.trim();
    narrow({ [param]: typing.sent || undefined });
  }
  function onInput() {
    clearTimeout(typing.timer);
    if (!whenDone || !input.current?.value) typing.timer = window.setTimeout(apply, TYPING_MS);
  }
  if (type === "search") {
    return (
      <input
        ref={input}
        type="search"
        maxLength={128}
        aria-label={label}
        placeholder={label}
        onInput={onInput}
        onChange={apply}
      />
    );
  }
  return (
    <label>
      <small>{label}</small> <input ref={input} type="date" min="2000-01-01" max="9999-12-31" onInput={onInput} />
    </label>
  );
}

/** `options` has each value with its text. The first stands for no parameter. */
export function SelectFilter({ param, label, options }: FilterProps & { options: [string, string][] }) {
  const first = options[0]?.[0];
  return (
    <select
      aria-label={label}
      value={route().params[param] ?? first}
      onChange={({ currentTarget: { value } }) => narrow({ [param]: value === first ? undefined : value })}
    >
      {options.map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export const DateFilters = ({ from, to }: { from?: string; to?: string }) => (
  <div class="dates">
    <TypedFilter param="from" type="date" label={t("from")} fallback={from} />
    <TypedFilter param="to" type="date" label={t("to")} fallback={to} />
  </div>
);

/** The chosen days as instants in the browser's zone, in which the times beside them are shown. */
export function chosenTimes() {
  const { from, to } = route().params;
  const instant = (day: string | undefined, time: string) => (day && new Date(`${day}T${time}`).toJSON()) || undefined;
  return { from: instant(from, "00:00"), to: instant(to, "24:00") };
}
