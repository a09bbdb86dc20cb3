import { offerKey, ROW_FIELDS, type RowScope } from "../../fields/index.js";
import type { Admin, Row } from "../../index.js";
import { createIfEmpty, withAdmin } from "../context.js";
import { isVerimuxError, Mistake, messageOf } from "../failure.js";
import { isBlank } from "../files/cells.js";
import { present, worded } from "../output.js";
import { slipIn } from "../slips.js";
import { count, flagOf, note, quote, say, some } from "../text.js";
import {
  differences,
  existingRow,
  HOW_TO_ADD_PROVIDERS,
  keysOf,
  looseName,
  noteIssues,
  type RowOptions,
  tableOf,
  valuesOf,
} from "./table.js";
import { BadCell, readCell } from "./values.js";
import { providersOf, withoutProvider } from "./weights.js";

const fieldsOf = (scope: RowScope, row: Row<RowScope> | null) =>
  row && Object.fromEntries(ROW_FIELDS[scope].map(({ name }) => [name, valuesOf(row)[name]]));

function patchOf(options: RowOptions): Record<string, unknown> {
  const patch: Record<string, unknown> = {};
  const causes: string[] = [];
  for (const field of ROW_FIELDS[options.scope]) {
    const { name } = field;
    const given = valuesOf(options)[name];
    if (given === undefined) continue;
    try {
      patch[name] =
        field.nullable && (isBlank(given) || given === "none")
          ? null
          : readCell(field, isBlank(given) ? "none" : given);
    } catch (error) {
      if (!(error instanceof BadCell)) throw error;
      causes.push(`${flagOf(name)}: ${isBlank(given) ? "needs a value" : messageOf(error)}`);
    }
  }
  if (causes.length > 0) throw new Mistake("INVALID_CONFIG", `${causes.join("; ")}.`);
  return patch;
}

async function warnOfSources(admin: Admin, provider: string): Promise<void> {
  const names = withoutProvider(await admin.sources.list(), await admin.providers.list())
    .filter((source) => providersOf(source).includes(provider))
    .map(({ name }) => name);
  if (names.length > 0)
    note(`No open provider is left for ${count(names.length, "source")}: ${some(names).join(", ")}.`);
}

async function change(
  admin: Admin,
  options: RowOptions & { ifVersion?: string },
  name: string,
  before: Row<RowScope> | null,
  patch: object,
): Promise<void> {
  const { scope, by, ifVersion } = options;
  const row = await tableOf(admin, scope)
    .set(name, patch, { by, ifVersion })
    .catch(async (error) => {
      if (!isVerimuxError(error) || !error.issues) throw error;
      const causes = error.issues.map(
        (issue) =>
          `${keysOf(scope).includes(issue.field) ? issue.field : flagOf(issue.field)}: ${worded(options, issue)}`,
      );
      const bare = scope !== "provider" && (await admin.providers.list()).length === 0;
      throw new Mistake("INVALID_CONFIG", `${causes.join("; ")}.${bare ? ` ${HOW_TO_ADD_PROVIDERS}` : ""}`);
    });
  present(options, row, () => {
    const lines = differences(fieldsOf(scope, before), fieldsOf(scope, row)).map((line) => `  ${line}`);
    if (lines.length === 0) say(`The ${scope} ${quote(name)} was so already.`);
    else say(`${before ? "Changed" : "Created"} the ${scope} ${quote(name)}:`, ...lines);
  });
  noteIssues(options, [row]);
  if (scope === "provider" && !row.open) await warnOfSources(admin, name);
}

export async function set(options: RowOptions, name: string): Promise<void> {
  const { scope } = options;
  const patch = patchOf(options);
  if (scope === "provider") await createIfEmpty(options);
  await withAdmin(options, async (admin) => {
    // With no weights it cannot be a new source, so an unknown name is a slip.
    const mustExist = scope === "source" && patch.weights === undefined;
    const before = await (mustExist ? existingRow(admin, scope, name) : tableOf(admin, scope).get(name)).catch(
      (error) => {
        if (!(error instanceof Mistake)) throw error;
        throw new Mistake(error.code, `${error.message} A new source needs --weights.`);
      },
    );
    const slip = scope === "offer" && !before && slipIn("product", offerKey(name).product);
    if (slip) throw new Mistake("INVALID_CONFIG", `The offer ${quote(name)} ${slip}`);
    await change(admin, options, name, before, patch);
    const others = before ? [] : await tableOf(admin, scope).list();
    const twin = others.find((other) => other.name !== name && looseName(other.name) === looseName(name));
    if (twin) note(`That is a new ${scope}. The one named ${quote(twin.name)} has not changed.`);
  });
}

const setOpen = (open: boolean) => (options: RowOptions, name: string) =>
  withAdmin(options, async (admin) =>
    change(admin, options, name, await existingRow(admin, options.scope, name), { open }),
  );

export const open = setOpen(true);
export const close = setOpen(false);

export function remove(options: RowOptions, name: string): Promise<void> {
  const { scope, by } = options;
  return withAdmin(options, async (admin) => {
    await existingRow(admin, scope, name);
    const removed = await tableOf(admin, scope).remove(name, { by });
    present(options, { name, removed }, () =>
      say(`Removed the ${scope} ${quote(name)}. "verimux ${scope}s history" still shows what it held.`),
    );
  });
}
