import { z } from "zod";
import { line } from "../config/schemas.js";
import { unknownSource } from "../errors.js";
import type { Database } from "../store/database.js";
import { deleteKey, insertKey, readKeys } from "../store/keys.js";
import { parseConfig } from "../validate.js";
import type { KeyCache } from "./cache.js";
import { type ApiKey, hashOf, KEY_ID, newKey, publicKey } from "./key.js";

/** The keys with which sources call the gateway. A source may have several, and loses them when it is removed. */
export interface Keys {
  /** `key` is shown this once: only its hash is stored. */
  create(source: string, options?: { label?: string }): Promise<ApiKey & { key: string }>;
  /** The keys that work, oldest first. */
  list(filter?: { source?: string }): Promise<ApiKey[]>;
  /** Holds at once in this process, and within 2 s in others. Resolves to whether there was such a key. */
  revoke(id: string): Promise<boolean>;
  /** Whose key this is, or null. The first check reads the keys, and later ones answer from memory. */
  check(key: string): Promise<ApiKey | null>;
}

const sourceName = line(1000);
const createOptions = z.strictObject({ label: line(100).optional() }).prefault({});
const listFilter = z.strictObject({ source: sourceName.optional() }).prefault({});
const keyId = line(1000).refine((id) => !id.startsWith("vmx_"), "is a key; its id is the 12 characters after vmx_");

export function createKeys(database: Database, cache: KeyCache, now: () => number): Keys {
  return {
    async create(source, options) {
      parseConfig(sourceName, source, "source");
      const label = parseConfig(createOptions, options, "options").label || null;
      const { id, key } = newKey();
      const row = { id, source, label, hash: hashOf(key), createdAt: now() };
      if (!(await database.write((session) => insertKey(session, row)))) throw unknownSource();
      await cache.refresh();
      return { ...publicKey(row), key };
    },

    async list(filter) {
      const { source } = parseConfig(listFilter, filter, "filter");
      const rows = await database.read(readKeys);
      return rows.filter((row) => source === undefined || row.source === source).map(publicKey);
    },

    async revoke(id) {
      if (!KEY_ID.test(parseConfig(keyId, id, "id"))) return false;
      const existed = await database.write((session) => deleteKey(session, id));
      cache.forget(id);
      return existed;
    },

    check: (key) => cache.check(key),
  };
}
