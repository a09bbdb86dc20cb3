import { hash, randomBytes } from "node:crypto";
import type { StoredKey } from "../store/keys.js";

/** What is known of a gateway key, which is all but the key itself. */
export interface ApiKey {
  /** No secret. The key holds it after `vmx_`, so that a key which has leaked can be found. */
  readonly id: string;
  readonly source: string;
  readonly label: string | null;
  readonly createdAt: Date;
}

export const KEY_ID = /^[0-9a-f]{12}$/;
const KEY = /^vmx_([0-9a-f]{12})_[0-9a-f]{48}$/;

export function newKey(): { id: string; key: string } {
  const id = randomBytes(6).toString("hex");
  return { id, key: `vmx_${id}_${randomBytes(24).toString("hex")}` };
}

/** Undefined for a text that has not the form of a key. */
export const idOf = (key: unknown) => (typeof key === "string" ? KEY.exec(key)?.[1] : undefined);

/** A key has 192 random bits, so its hash needs neither salt nor slowness. */
export const hashOf = (key: string) => hash("sha256", key);

export const publicKey = ({ id, source, label, createdAt }: StoredKey): ApiKey =>
  Object.freeze({ id, source, label, createdAt: new Date(createdAt) });
