import type { RowScope } from "../../fields/index.js";
import { ROW_FIELDS } from "../../fields/index.js";
import { sayUsage, usageOf } from "../commands/usage.js";
import { withAdmin } from "../context.js";
import { BOM, toCsv } from "../files/csv.js";
import { present, sayTable } from "../output.js";
import { columnOf, say } from "../text.js";
import { differences, existingRow, keysOf, noteIssues, type RowOptions, tableOf, valuesOf } from "./table.js";

/** Always listed. Any other field is listed once some row has changed it. */
const LISTED = ["open", "weights", "strategy", "dailyLimit", "monthlyLimit", "warnThreshold", "unitPrice", "timeoutMs"];

const namesOf = (scope: RowScope) => ROW_FIELDS[scope].map(({ name }) => name);

export async function list(options: RowOptions): Promise<void> {
  const { scope } = options;
  const rows = await withAdmin(options, (admin) => tableOf(admin, scope).list());
  present(options, rows, () => {
    const listed = ROW_FIELDS[scope].filter(
      (field) => LISTED.includes(field.name) || rows.some((row) => valuesOf(row)[field.name] !== field.default),
    );
    const fields = [...keysOf(scope), ...listed.map(({ name }) => name)];
    const cells = rows.map((row) => fields.map((field) => valuesOf(row)[field]));
    sayTable(fields.map(columnOf), cells, `There are no ${scope}s yet. Add one with "verimux ${scope}s set".`);
    noteIssues(options, rows);
  });
}

export function showRow(options: RowOptions, name: string): Promise<void> {
  const { scope } = options;
  return withAdmin(options, async (admin) => {
    const row = await existingRow(admin, scope, name);
    const usage = await usageOf(admin, scope, name);
    present(options, row, () => {
      const fields = [...keysOf(scope), ...namesOf(scope), "createdAt", "updatedAt", "version"];
      const cells = fields.map((field) => [columnOf(field), valuesOf(row)[field]]);
      sayTable([], cells);
      say("");
      sayUsage(scope, [{ name, ...usage }]);
      noteIssues(options, [row]);
    });
  });
}

export function history(options: RowOptions & { limit: number; beforeId?: number }, name?: string): Promise<void> {
  const { scope, limit, beforeId } = options;
  return withAdmin(options, async (admin) => {
    const entries = await tableOf(admin, scope).history(name, { limit, beforeId });
    // A removed row still has its history, so the name is checked only if there is none.
    if (name !== undefined && entries.length === 0 && beforeId === undefined) {
      await existingRow(admin, scope === "offer" && !name.includes(":") ? "provider" : scope, name);
    }
    present(options, entries, () => {
      const cells = entries.map((entry) => {
        const day = entry.action === "adjust" ? [`day: ${entry.after.day}`] : [];
        const change = [...day, ...differences(entry.before, entry.after)].join("; ");
        return [String(entry.id), entry.at, entry.name, entry.action, entry.by, change];
      });
      sayTable(["id", "at", scope, "action", "by", "change"], cells, "There is no history.");
    });
  });
}

export async function exportRows(options: RowOptions & { bom?: boolean }): Promise<void> {
  const { scope } = options;
  const rows = await withAdmin(options, (admin) => tableOf(admin, scope).list());
  const fields = [...keysOf(scope), ...namesOf(scope)];
  // A name that SQL has made invalid could not be imported again.
  const records = rows
    .filter(({ issues }) => !issues.some(({ field }) => keysOf(scope).includes(field)))
    .map((row) => Object.fromEntries(fields.map((field) => [field, valuesOf(row)[field]])));
  present(options, records, () => {
    // A blank cell would leave a field that has a default as it is.
    const defaulted = new Set<string>(ROW_FIELDS[scope].flatMap((field) => (field.default === null ? [] : field.name)));
    const cells = records.map((record) =>
      fields.map((field) => record[field] ?? (defaulted.has(field) ? "none" : null)),
    );
    process.stdout.write((options.bom ? BOM : "") + toCsv([fields.map(columnOf), ...cells]));
  });
  noteIssues(options, rows);
}
