import { sqltag as sql } from "@prisma/client/runtime/client";
import { lockConfig } from "./config.js";
import type { Session } from "./session.js";
import { textOrNull } from "./session.js";

export interface StoredKey {
  id: string;
  source: string;
  label: string | null;
  hash: string;
  createdAt: number;
}

/** Changes whenever a key does, however it was edited. */
export async function readKeysFingerprint(session: Session): Promise<string> {
  return String(await session.query(session.dialect.fingerprint(["key"])));
}

/** Oldest first. SQL, because a gateway reads them while it serves, and loading Prisma's query compiler would stall it. */
export async function readKeys(session: Session): Promise<StoredKey[]> {
  const rows = await session.query(
    sql`SELECT id, source, label, hash, created_at FROM ${session.dialect.table("key")} ORDER BY created_at, id`,
  );
  return rows.map(([id, source, label, hash, createdAt]) => ({
    id: String(id),
    source: String(source),
    label: textOrNull(label),
    hash: String(hash),
    createdAt: Number(createdAt),
  }));
}

/** Inside a transaction. Resolves to false, and stores nothing, if there is no such source. */
export async function insertKey(session: Session, key: StoredKey): Promise<boolean> {
  const { models } = session;
  await lockConfig(session);
  const source = await models.source.findUnique({ where: { name: key.source }, select: { name: true } });
  // MySQL ignores trailing spaces when it compares.
  if (source?.name !== key.source) return false;
  await models.key.createMany({ data: key });
  return true;
}

export async function deleteKey({ models }: Session, id: string): Promise<boolean> {
  return (await models.key.deleteMany({ where: { id } })).count > 0;
}
