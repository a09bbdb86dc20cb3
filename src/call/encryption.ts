import { createCipheriv, createDecipheriv, createHmac, hash, type KeyObject, randomUUID } from "node:crypto";
import { deserialize, serialize } from "node:v8";

const CIPHER = "aes-256-gcm";
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Sorts keys, and refuses what JSON would flatten, since two different inputs must never get one text. */
function canonical(this: Record<string, unknown>, key: string): unknown {
  // The replacer's own argument has been through toJSON(), which may give every value the same text.
  const value = this[key];
  if (value instanceof Date) return { "\0date": value.getTime() };
  if (value instanceof Uint8Array) return { "\0bytes": Buffer.from(value).toString("base64") };
  if (typeof value === "bigint" || (typeof value === "number" && !Number.isFinite(value)))
    return { "\0number": String(value) };
  if (typeof value === "function" || typeof value === "symbol") throw new TypeError("not data");
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  if (![Object.prototype, null].includes(Object.getPrototypeOf(value))) throw new TypeError("not plain data");
  const sorted: Record<string, unknown> = Object.create(null);
  for (const name of Object.keys(value).sort()) sorted[name] = (value as typeof sorted)[name];
  return sorted;
}

/** The same for equal data, whatever the order of its keys. Throws if it is not plain data. */
export const digestOf = (data: unknown) => hash("sha256", JSON.stringify(data, canonical), "base64url").slice(0, 22);

/**
 * Names and encrypts one stored answer. Both the id and the key are HMACs of what was asked, so a row tells nothing
 * to somebody who lacks either the secret or the question.
 */
export class EntryKey {
  readonly id: string;
  readonly #key: Buffer;

  /** Throws if the question is not plain data. */
  constructor(secret: KeyObject, question: readonly unknown[]) {
    const digest = createHmac("sha512", secret).update(JSON.stringify(question, canonical)).digest();
    this.id = digest.toString("base64url", 0, 32);
    this.#key = digest.subarray(32);
  }

  /** Undefined for a value that cannot be copied. */
  encrypt(value: unknown): string | undefined {
    try {
      // `randomUUID` draws from a pool, which is far quicker than `randomBytes`. A key is used only a few times.
      const iv = Buffer.from(randomUUID().replaceAll("-", ""), "hex").subarray(0, IV_BYTES);
      const cipher = createCipheriv(CIPHER, this.#key, iv);
      // Padded, or the length would tell a match from a mismatch.
      const plain = serialize(value);
      const padded = Buffer.concat([plain], Math.ceil(plain.length / 256) * 256);
      const body = [cipher.update(padded), cipher.final()];
      return Buffer.concat([iv, cipher.getAuthTag(), ...body]).toString("base64");
    } catch {
      return undefined;
    }
  }

  /** Undefined for a text that was not made by `encrypt` with this key. */
  decrypt(text: string): unknown {
    try {
      const bytes = Buffer.from(text, "base64");
      const decipher = createDecipheriv(CIPHER, this.#key, bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
      return deserialize(Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]));
    } catch {
      return undefined;
    }
  }
}
