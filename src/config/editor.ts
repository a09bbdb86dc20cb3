// `sources`, `providers` and `offers`: checks their arguments, and shapes their results.
import { byName } from "../collections.js";
import type { RowScope } from "../fields/field.js";
import { issueOf } from "../fields/issues.js";
import { offerName } from "../fields/rows.js";
import { isRecord } from "../selection/check.js";
import { readProviderNames, type Scope } from "../store/config.js";
import { invalid, parseConfig } from "../validate.js";
import { listHistory } from "./history.js";
import { KEY_CHECKS } from "./names.js";
import { checkPatch, type Patch } from "./patch.js";
import { readEntries } from "./resolve.js";
import { type Entry, publicRow } from "./row.js";
import { line } from "./schemas.js";
import { batchOptions, editOptions, historyOptions, type Offers, type Table } from "./table.js";
import { type EditorContext, removeRow, setRows } from "./write.js";

const MAX_BATCH = 50_000;

/** A row that SQL has given an invalid name can still be read and removed. */
const anyName = line(1000);
const nameArgument = (name: unknown, what = "name") => parseConfig(anyName, name, what);

function checkBatch(scope: RowScope, rows: unknown): Patch[] {
  if (!Array.isArray(rows) || rows.length > MAX_BATCH) {
    throw invalid("INVALID_CONFIG", `${scope}s`, [issueOf("", "not_batch", { max: MAX_BATCH })]);
  }
  const keyFields = Object.keys(KEY_CHECKS[scope]);
  const seen = new Set<string>();
  return Array.from(rows, (row: unknown) => {
    const given = isRecord(row) ? row : {};
    const fields = Object.fromEntries(Object.entries(given).filter(([field]) => !keyFields.includes(field)));
    const patch = checkPatch(scope, given, fields);
    if (patch.name && seen.has(patch.name)) patch.issues.push(issueOf(keyFields.at(-1) ?? "", "given_twice"));
    seen.add(patch.name);
    return patch;
  });
}

function createEditor<S extends RowScope>(scope: S, context: EditorContext) {
  const { database, config } = context;
  return {
    async set(key: Record<string, unknown>, fields: unknown, options: unknown) {
      const settings = parseConfig(editOptions, options, "options");
      const { written } = await setRows(context, scope, [checkPatch(scope, key, fields)], settings);
      return publicRow(scope, config.withWarnings(scope, written[0] as Entry<S>));
    },

    async setMany(rows: unknown, options: unknown) {
      const settings = { ...parseConfig(batchOptions, options, "options"), batch: true };
      return (await setRows(context, scope, checkBatch(scope, rows), settings)).changes;
    },

    async get(name: string) {
      const { entries } = await database.read(async (session) => {
        const { ever } = await readProviderNames(session);
        return readEntries(session, scope, ever, { names: [name] });
      });
      const entry = entries.get(name);
      return entry ? publicRow(scope, config.withWarnings(scope, entry)) : null;
    },

    async list() {
      await config.refresh();
      const entries: Map<string, Entry<S>> = config.rows[scope];
      return Array.from(entries.values(), (entry) => publicRow(scope, entry)).sort(byName);
    },

    remove: (name: string, options: unknown) =>
      removeRow(context, scope, name, parseConfig(editOptions, options, "options")),

    async history(names: { name?: string; prefix?: string }, options: unknown) {
      const filter = { ...parseConfig(historyOptions, options, "options"), ...names, scope };
      await config.refresh();
      await config.record();
      return database.read((session) => listHistory(session, filter));
    },
  };
}

export function createTable<S extends Scope>(scope: S, context: EditorContext): Table<S> {
  const { set, setMany, get, list, remove, history } = createEditor(scope, context);
  return {
    set: (name, fields, options) => set({ name }, fields, options),
    setMany,
    get: async (name) => get(nameArgument(name)),
    list,
    remove: async (name, options) => remove(nameArgument(name), options),
    history: async (name, options) => history(name === undefined ? {} : { name: nameArgument(name) }, options),
  };
}

export function createOffers(context: EditorContext): Offers {
  const { set, setMany, get, list, remove, history } = createEditor("offer", context);
  const nameOf = (provider: unknown, product: unknown) =>
    offerName(nameArgument(provider, "provider"), nameArgument(product, "product"));
  return {
    set: (provider, product, fields, options) => set({ provider, product }, fields, options),
    setMany,
    get: async (provider, product) => get(nameOf(provider, product)),
    list,
    remove: async (provider, product, options) => remove(nameOf(provider, product), options),
    async history(provider, product, options) {
      if (product !== undefined) return history({ name: nameOf(provider, product) }, options);
      return history(provider === undefined ? {} : { prefix: nameOf(provider, "") }, options);
    },
  };
}
