import { ROW_FIELDS } from "../../../fields/index.js";
import type { RowScope } from "../../../index.js";
import { labelOf, shown } from "../text.js";

/** The settings that the editor folds away, such as guards and shadows, where they are in use. */
export function Settings({ scope, row }: { scope: RowScope; row: object }) {
  const values: Record<string, unknown> = { ...row };
  const set = ROW_FIELDS[scope].filter((field) => field.folded && values[field.name] !== field.default);
  return set.length === 0 ? null : (
    <ul class="settings">
      {set.map(({ name }) => (
        <li key={name}>
          <small>{labelOf(name)}</small> {shown(name, values[name])}
        </li>
      ))}
    </ul>
  );
}
