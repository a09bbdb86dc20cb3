import { createHmac, createSecretKey, type KeyObject, randomBytes } from "node:crypto";
import { issueOf } from "./fields/issues.js";
import { invalid } from "./validate.js";

/** Stands in for subjects and persons wherever they are kept. A plain hash would not do: they can be guessed. */
export class Hasher {
  /** As a key object, with which an HMAC is a third quicker. */
  readonly secret: KeyObject | undefined;
  readonly #key: KeyObject;

  /** Without a secret, its results hold for this process alone. */
  constructor(secret: string | undefined) {
    this.secret = secret === undefined ? undefined : createSecretKey(secret, "utf8");
    this.#key = this.secret ?? createSecretKey(randomBytes(32));
  }

  /** 22 characters of base64url. */
  hash(kind: "subject" | "person", value: string): string {
    return createHmac("sha256", this.#key).update(`${kind}\0${value}`).digest("base64url").slice(0, 22);
  }

  /** For an option that is of no use unless other processes arrive at the same HMAC. */
  requireSecret(option: string, code: "INVALID_INPUT" | "INVALID_CONFIG"): void {
    if (this.secret) return;
    throw invalid(code, "options", [issueOf(option, "needs_secret")]);
  }
}
