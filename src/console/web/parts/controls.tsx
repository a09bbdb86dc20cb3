import { useEffect, useRef, useState } from "preact/hooks";
import type { RowScope } from "../../../index.js";
import { act } from "../api.js";
import { state } from "../state.js";
import { t } from "../text.js";
import type { Children } from "./layout.js";

interface ButtonProps extends Children {
  onClick(): unknown;
  kind?: string;
  label?: string;
  disabled?: boolean;
}

export const Button = (props: ButtonProps) => (
  <button type="button" class={props.kind} aria-label={props.label} disabled={props.disabled} onClick={props.onClick}>
    {props.children}
  </button>
);

/** A double tap has no click count, so it is told by its pace. */
const DOUBLE_TAP_MS = 400;

/** Runs `action` once for a double click, and not again until it has ended. */
function useOnce(action: () => unknown) {
  const [busy, setBusy] = useState(false);
  const last = useRef({ running: false, at: Number.NEGATIVE_INFINITY }).current;
  async function onClick({ detail, timeStamp }: MouseEvent) {
    if (last.running || detail > 1 || (detail === 1 && timeStamp - last.at < DOUBLE_TAP_MS)) return;
    Object.assign(last, { running: true, at: timeStamp });
    setBusy(true);
    await action();
    last.running = false;
    setBusy(false);
  }
  return { onClick, "aria-busy": busy };
}

/** A button for something that takes a while. */
export const Action = (props: ButtonProps) => (
  <button
    type="button"
    class={props.kind}
    aria-label={props.label}
    disabled={props.disabled}
    {...useOnce(props.onClick)}
  >
    {props.children}
  </button>
);

/** A button that leads to a write, which a viewer cannot press. */
export const WriteButton = (props: ButtonProps) => <Action {...props} disabled={state.viewer} />;

export function OpenSwitch({ scope, row }: { scope: RowScope; row: { name: string; open: boolean } }) {
  // What was just stored, until the row has been read again.
  const [stored, setStored] = useState<boolean | undefined>(undefined);
  useEffect(() => setStored(undefined), [row]);
  const { name } = row;
  const open = stored ?? row.open;
  const once = useOnce(async () => {
    if (await act("open", { scope, name, open: !open }, t(open ? "didClose" : "didOpen", name))) setStored(!open);
  });
  return (
    <button
      type="button"
      class="switch"
      role="switch"
      aria-checked={open}
      aria-label={t("isOpen", name)}
      disabled={state.viewer}
      {...once}
    />
  );
}

/** One of a few values, as a row of buttons. */
export function Choice<T>(props: { label: string; value: T; options: [T, string][]; onChoose(value: T): void }) {
  return (
    <fieldset class="choice" aria-label={props.label}>
      {props.options.map(([value, text]) => (
        <button type="button" key={value} aria-pressed={value === props.value} onClick={() => props.onChoose(value)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}
