import { z } from "zod";
import { type Issue, VerimuxError } from "../errors.js";
import { byKey } from "../store/bulk.js";
import { deleteRow, lockConfig, type RowWrite, readRowTexts, type Scope, writeRows } from "../store/config.js";
import type { Database } from "../store/database.js";
import { readHistory } from "../store/history.js";
import type { Session } from "../store/session.js";
import { invalid, parseConfig } from "../validate.js";
import type { ConfigCache } from "./cache.js";
import { DEFAULTS, type FieldsOf, line, NAME_SCHEMAS, weightsOf } from "./fields.js";
import { catchUp, journal, readEntries, readProviderNames } from "./journal.js";
import { type Entry, providersOf, publicRow, resolveRow, unknownProviders, versionOf } from "./row.js";
import { snapshotText } from "./snapshot.js";
import {
  batchOptions,
  editOptions,
  type HistoryEntry,
  historyOptions,
  patchSchema,
  type RowChange,
  type Table,
} from "./table.js";

export interface EditorContext {
  database: Database;
  config: ConfigCache;
  now: () => number;
  /** The providers that this process has adapters for. */
  adapterNames: ReadonlySet<string>;
  /** Set where this process makes calls but has no secret for the cache. */
  lacksSecret: boolean;
}

type Patch = { name: string } & Record<string, unknown>;

const MAX_BATCH = 50_000;
const anyName = line(1000);

function checkVersion(scope: Scope, name: string, entry: Entry<Scope> | undefined, ifVersion?: string | null): void {
  if (ifVersion === undefined || ifVersion === (entry ? versionOf(entry) : null)) return;
  const what = ifVersion === null ? "already exists" : entry ? "has changed since it was read" : "has been removed";
  throw new VerimuxError("CONFLICT", `The ${scope} ${JSON.stringify(name)} ${what}.`);
}

/** What is wrong with a source's patch, given the other rows. */
function sourceIssues(patch: Patch, changed: string[], isNew: boolean, usable: (name: string) => boolean): Issue[] {
  if (isNew && patch.weights === undefined) return [{ field: "weights", message: "is required for a new source" }];
  return ["weights", "backup"].flatMap((field) => {
    const weights = changed.includes(field) ? weightsOf(patch[field] as string | null) : [];
    const unknown = weights.map(({ name }) => name).filter((name) => !usable(name));
    return unknown.length > 0 ? [{ field, message: unknownProviders(unknown) }] : [];
  });
}

export function createTable<S extends Scope>(scope: S, context: EditorContext): Table<S> {
  const { database, config, now } = context;
  const fieldsSchema = patchSchema(scope);
  const nameSchema = z.object({ name: NAME_SCHEMAS[scope as Scope] });
  const batchSchema = z.array(fieldsSchema.extend(nameSchema.shape));

  /** Under the lock: the rows as they stand, with edits by SQL recorded, and the providers that there are. */
  async function begin(session: Session, names: string[]) {
    await lockConfig(session);
    const providers = await readProviderNames(session);
    const isProvider = (name: string) => providers.ever.has(name);
    return { providers, isProvider, entries: await catchUp(session, scope, names, isProvider, now()) };
  }

  /** `single` is for `set`, which also touches a row that it leaves as it was, since that frees a parked provider. */
  async function apply(
    patches: Patch[],
    by: string,
    how: { single?: { ifVersion?: string | null }; dryRun?: boolean },
  ) {
    const { changes, written } = await database.write(async (session) => {
      const { providers, isProvider, entries } = await begin(
        session,
        patches.map(({ name }) => name),
      );
      const usable = (name: string) => providers.now.has(name) || context.adapterNames.has(name);
      const issues: Issue[] = [];
      const writes: RowWrite[] = [];
      const changes = patches.map((patch, index): RowChange<S> => {
        const { name } = patch;
        const entry = entries.get(name);
        checkVersion(scope, name, entry, how.single?.ifVersion);
        const before: Record<string, unknown> = entry?.fields ?? DEFAULTS[scope];
        // In an invalid row, what is in force is not what is stored.
        const differs = (field: string) =>
          patch[field] !== before[field] || entry?.snapshot === null || entry?.issues.some((i) => i.field === field);
        const changed = Object.keys(before).filter((field) => patch[field] !== undefined && differs(field));
        const after = { ...before };
        for (const field of changed) after[field] = patch[field];
        const found = scope === "source" ? sourceIssues(patch, changed, !entry, usable) : [];
        if (context.lacksSecret && changed.includes("cacheSeconds") && patch.cacheSeconds) {
          found.push({ field: "cacheSeconds", message: "needs the secret option, or VERIMUX_SECRET" });
        }
        issues.push(...found.map((issue) => (how.single ? issue : { ...issue, field: `${index}.${issue.field}` })));
        const action = entry ? (changed.length > 0 ? "update" : "unchanged") : "create";
        const fields = after as FieldsOf[S];
        if (how.single || action !== "unchanged") writes.push({ name, fields, changed: entry ? changed : [] });
        return { name, action, before: entry ? { ...entry.fields } : null, after: fields };
      });
      if (issues.length > 0) throw invalid("INVALID_CONFIG", how.single ? scope : `${scope}s`, issues);
      if (how.dryRun || writes.length === 0) return { changes, written: [] };

      await writeRows(session, scope, writes);
      const texts = await readRowTexts(session, scope, { names: writes.map(({ name }) => name) });
      const written = texts.map((text) => resolveRow(scope, text, (name) => entries.get(name)?.snapshot, isProvider));
      const transitions = written.map(({ name, snapshot }) => ({
        name,
        before: entries.get(name)?.snapshot ?? null,
        after: snapshot,
      }));
      await journal(session, scope, transitions, { by, at: now() });
      return { changes, written };
    });
    for (const entry of written) config.accept(scope, entry.name, entry);
    // A source may name a provider that another process made a moment ago.
    const unseen = (entry: Entry<Scope>) =>
      "weights" in entry.fields && providersOf(entry.fields).some((name) => !config.rows.provider.has(name));
    if (written.some(unseen)) await config.refresh();
    return { changes, written };
  }

  return {
    async set(name, fields, options) {
      const { by, ifVersion } = parseConfig(editOptions, options, "options");
      const patch = { ...parseConfig(fieldsSchema, fields, scope), ...parseConfig(nameSchema, { name }, scope) };
      const { written } = await apply([patch], by, { single: { ifVersion } });
      return publicRow(written[0] as Entry<S>);
    },

    async setMany(rows, options) {
      const { by, dryRun } = parseConfig(batchOptions, options, "options");
      if (rows?.length > MAX_BATCH) {
        throw invalid("INVALID_CONFIG", `${scope}s`, [
          { field: "", message: "at most 50,000 rows can be set at once" },
        ]);
      }
      const patches = parseConfig(batchSchema, rows, `${scope}s`) as Patch[];
      const seen = new Set<string>();
      const twice = patches.flatMap(({ name }, index) =>
        seen.size === seen.add(name).size ? [{ field: `${index}.name`, message: "is given twice" }] : [],
      );
      if (twice.length > 0) throw invalid("INVALID_CONFIG", `${scope}s`, twice);
      return (await apply(patches, by, { dryRun })).changes;
    },

    async get(name) {
      const names = [parseConfig(anyName, name, "name")];
      const { entries } = await database.read(async (session) => {
        const { ever } = await readProviderNames(session);
        return readEntries(session, scope, (provider) => ever.has(provider), { names });
      });
      const entry = entries.get(name);
      return entry ? publicRow(entry) : null;
    },

    async list() {
      await config.refresh();
      const rows: Map<string, Entry<S>> = config.rows[scope];
      return Array.from(rows.values(), (entry) => publicRow(entry)).sort((a, b) => byKey(a.name, b.name));
    },

    async remove(name, options) {
      const { by, ifVersion } = parseConfig(editOptions, options, "options");
      parseConfig(anyName, name, "name");
      const removed = await database.write(async (session) => {
        const { isProvider, entries } = await begin(session, [name]);
        const entry = entries.get(name);
        checkVersion(scope, name, entry, ifVersion);
        if (!entry) return false;
        if (scope === "provider") await refuseIfNamed(session, name, isProvider);
        await deleteRow(session, scope, name);
        await journal(session, scope, [{ name, before: entry.snapshot, after: null }], { by, at: now() });
        return true;
      });
      config.accept(scope, name, undefined);
      return removed;
    },

    async history(name, options) {
      const filter = {
        ...parseConfig(historyOptions, options, "options"),
        scope,
        name: parseConfig(anyName.optional(), name, "name"),
      };
      await config.refresh();
      await config.record();
      const rows = await database.read((session) => readHistory(session, filter));
      return rows.map(
        ({ at, before, after, ...row }) =>
          ({
            ...row,
            at: new Date(at),
            before: JSON.parse(before ?? "null"),
            after: JSON.parse(after ?? "null"),
          }) as HistoryEntry<S>,
      );
    },
  };
}

async function refuseIfNamed(session: Session, provider: string, isProvider: (name: string) => boolean): Promise<void> {
  const { entries } = await readEntries(session, "source", isProvider);
  const users = [...entries.values()].filter(({ fields }) => providersOf(fields).includes(provider));
  if (users.length === 0) return;
  const some = users.slice(0, 5).map(({ name }) => JSON.stringify(name));
  const message = `is still named by the source ${some.join(", ")}${users.length > 5 ? " and others" : ""}`;
  throw invalid("INVALID_CONFIG", "removal", [{ field: provider, message }]);
}

/** Gives each adapter its provider row, the first time that any process has it. A row that was deleted stays so. */
export async function registerAdapters({ database, now, adapterNames }: EditorContext): Promise<void> {
  const unseen = async (session: Session) => {
    const { ever } = await readProviderNames(session);
    return [...adapterNames].filter((name) => !ever.has(name));
  };
  if (adapterNames.size === 0 || (await database.read(unseen)).length === 0) return;
  await database.write(async (session) => {
    await lockConfig(session);
    const names = await unseen(session);
    const fields = DEFAULTS.provider;
    await writeRows(
      session,
      "provider",
      names.map((name) => ({ name, fields, changed: [] })),
    );
    const transitions = names.map((name) => ({ name, before: null, after: snapshotText(fields) }));
    await journal(session, "provider", transitions, { by: "adapter", at: now() });
  });
}
