// Prisma's own drift check needs an engine download, so the live tables are compared with the model here.
import { readdirSync, readFileSync } from "node:fs";

/** The model's tables. */
export function modelTables() {
  const folder = new URL("../../prisma/models/", import.meta.url);
  const text = readdirSync(folder)
    .map((name) => readFileSync(new URL(name, folder), "utf8"))
    .join("\n");
  const tables = {};
  for (const [, body] of text.replace(/^\s*\/\/.*$/gm, "").matchAll(/^model \w+ \{(.*?)^\}/gms)) {
    const table = { columns: {}, keys: [], indexes: [] };
    const columnOf = {};
    for (const [, field, type, optional, rest] of body.matchAll(/^ +(\w+) +(\w+)(\??)(.*)$/gm)) {
      // A relation has no column.
      if (text.includes(`model ${type} {`)) continue;
      const name = /@map\("(\w+)"\)/.exec(rest)?.[1] ?? field;
      const fallback = /@default\("?(\w+\(\)|[^")]*)"?\)/.exec(rest)?.[1] ?? null;
      columnOf[field] = name;
      table.columns[name] = { type, nullable: optional === "?", fallback };
      for (const [, key] of rest.matchAll(/@(id|unique)\b/g)) table.keys.push(`${key}(${name})`);
    }
    for (const [, key, fields] of body.matchAll(/@@(id|unique|index)\(\[(.*?)\]/g)) {
      table[key === "index" ? "indexes" : "keys"].push(
        `${key}(${fields.split(", ").map((field) => columnOf[field.split("(")[0]])})`,
      );
    }
    tables[/@@map\("(\w+)"\)/.exec(body)[1]] = table;
  }
  return tables;
}

const OWN_TABLES = "FROM sqlite_master m JOIN";
/** For each database: the columns, and the indexed columns in order. */
const CATALOGUES = {
  sqlite: [
    `SELECT m.name t, c.name c, c.type, NOT c."notnull" nullable, c.dflt_value fallback,
      c.pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(m.name) WHERE origin = 'pk') serial
    ${OWN_TABLES} pragma_table_info(m.name) c WHERE m.type = 'table' AND m.name NOT LIKE 'sqlite%'`,
    `SELECT m.name t, 'pk' i, c.name c, 'id' kind, c.pk place
    ${OWN_TABLES} pragma_table_info(m.name) c WHERE m.type = 'table' AND c.pk
    UNION ALL SELECT m.name, l.name, c.name, iif(l."unique", 'unique', 'index'), c.seqno
    ${OWN_TABLES} pragma_index_list(m.name) l JOIN pragma_index_info(l.name) c
    WHERE m.type = 'table' AND l.origin <> 'pk' ORDER BY place`,
  ],
  postgresql: [
    `SELECT table_name t, column_name c, data_type AS type, is_nullable = 'YES' nullable, column_default fallback,
      is_identity = 'YES' serial FROM information_schema.columns WHERE table_schema = current_schema()`,
    `SELECT relname t, indexrelid i, attname c,
      CASE WHEN indisprimary THEN 'id' WHEN indisunique THEN 'unique' ELSE 'index' END kind
    FROM pg_index JOIN pg_class r ON r.oid = indrelid CROSS JOIN unnest(indkey) WITH ORDINALITY k (number, place)
    JOIN pg_attribute ON attrelid = indrelid AND attnum = number
    WHERE relnamespace = current_schema()::regnamespace ORDER BY place`,
  ],
  mysql: [
    `SELECT table_name t, column_name c, data_type type, is_nullable = 'YES' nullable, column_default fallback,
      extra LIKE '%auto_increment%' AS 'serial' FROM information_schema.columns WHERE table_schema = database()`,
    `SELECT table_name t, index_name i, column_name c,
      CASE WHEN index_name = 'PRIMARY' THEN 'id' WHEN non_unique THEN 'index' ELSE 'unique' END kind
    FROM information_schema.statistics WHERE table_schema = database() ORDER BY seq_in_index`,
  ],
};

const TYPES = {
  String: /^((var)?char|(medium|long)?text)$/i,
  Int: /^int(eger)?$/i,
  BigInt: /^bigint$/i,
  Float: /^(real|double( precision)?)$/i,
  Boolean: /^(boolean|tinyint)$/i,
  DateTime: /^(datetime|timestamp with time zone)$/i,
};

/** A default in the model's words. */
function fallbackOf(text, type) {
  if (text === null || text === "NULL") return null;
  if (type === "Boolean") return String(/^(1|true)$/i.test(text));
  if (type === "DateTime" && /(current|utc)_timestamp/i.test(text)) return "now()";
  return text.replace(/^'(.*)'(::[\w ]+)?$/, "$1");
}

/** Every table in the database, in the same shape. */
export async function liveTables({ kind, sql }) {
  const [columns, indexed] = await Promise.all(CATALOGUES[kind].map(sql));
  const tables = {};
  for (const { t, c, type: declared, nullable, fallback, serial } of columns) {
    const type = Object.keys(TYPES).find((name) => TYPES[name].test(declared)) ?? declared;
    tables[t] ??= { columns: {}, keys: [], indexes: [] };
    tables[t].columns[c] = {
      type,
      nullable: !!nullable,
      fallback: serial ? "autoincrement()" : fallbackOf(fallback, type),
    };
  }
  const indexes = {};
  for (const { t, i, c, kind } of indexed) {
    indexes[`${t} ${i}`] ??= { t, kind, names: [] };
    indexes[`${t} ${i}`].names.push(c);
  }
  for (const { t, kind, names } of Object.values(indexes)) {
    tables[t][kind === "index" ? "indexes" : "keys"].push(`${kind}(${names})`);
  }
  return tables;
}

/** One line for each thing that differs. */
export function differences(kind, model, live) {
  const facts = (tables) =>
    new Map(
      Object.entries(tables).flatMap(([table, { columns, keys, indexes }]) => [
        [`${table} keys`, keys.toSorted().join()],
        [`${table} indexes`, indexes.toSorted().join()],
        ...Object.entries(columns).map(([name, column]) => [
          `${table}.${name}`,
          describe(kind, column, keys.includes(`id(${name})`)),
        ]),
      ]),
    );
  const [wanted, found] = [facts(model), facts(live)];
  return [...new Set([...wanted.keys(), ...found.keys()])]
    .filter((what) => wanted.get(what) !== found.get(what))
    .map((what) => `${what}: ${found.get(what)}, and in the model ${wanted.get(what)}`)
    .sort();
}

function describe(kind, { type, nullable, fallback }, isKey) {
  // In SQLite an INTEGER key is the row id, which has 64 bits and numbers itself.
  if (kind === "sqlite" && isKey && (type === "Int" || fallback === "autoincrement()")) return `row id ${nullable}`;
  return `${type}${nullable ? "?" : ""} = ${fallback}`;
}
