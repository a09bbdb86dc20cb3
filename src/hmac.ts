import { createHmac, randomBytes } from "node:crypto";
import { issueOf } from "./fields/issues.js";
import { invalid } from "./validate.js";

/** Stands in for subjects and persons wherever they are kept. A plain hash would not do: they can be guessed. */
export class Hasher {
  readonly hasSecret: boolean;
  readonly #key: string | Buffer;

  /** Without a secret, its results hold for this process alone. */
  constructor(secret: string | undefined) {
    this.hasSecret = secret !== undefined;
    this.#key = secret ?? randomBytes(32);
  }

  /** 22 characters of base64url. */
  hash(kind: "subject" | "person", value: string): string {
    return createHmac("sha256", this.#key).update(`${kind}\0${value}`).digest().toString("base64url", 0, 16);
  }

  /** For an option that is of no use unless other processes arrive at the same HMAC. */
  requireSecret(option: string, code: "INVALID_INPUT" | "INVALID_CONFIG"): void {
    if (this.hasSecret) return;
    throw invalid(code, "options", [issueOf(option, "needs_secret")]);
  }
}
