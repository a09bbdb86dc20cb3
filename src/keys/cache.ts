import { timingSafeEqual } from "node:crypto";
import type { ConfigCache } from "../config/cache.js";
import { PauseDetector } from "../config/pause.js";
import { shutDown } from "../errors.js";
import type { Logger } from "../log.js";
import { atMost, FailureLog, keptAlive, Poller } from "../poller.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { readKeys, readKeysFingerprint } from "../store/keys.js";
import { type ApiKey, hashOf, idOf, publicKey } from "./key.js";

const POLL_MS = 1000;
/** An unknown key may have been made a moment ago, so it brings the next poll forward: this often a second at most. */
const MAX_EARLY_POLLS = 5;
const MAX_WAIT_MS = 500;

/** The keys in memory. From the first check on it follows the database, and keeps what it has while that is away. */
export class KeyCache {
  readonly #database: Database;
  readonly #config: ConfigCache;
  readonly #failures: FailureLog;
  #keys = new Map<string, { hash: Buffer; known: ApiKey }>();
  /** Undefined until the first read has worked. */
  #fingerprint: string | undefined;
  /** By this process. A read that was under way must not bring them back. */
  readonly #revoked = new Set<string>();
  #loading: Promise<void> | undefined;
  #poller: Poller | undefined;
  #pauses: PauseDetector | undefined;
  #earlyPolls = { second: 0, count: 0 };
  #stopped = false;

  constructor(database: Database, config: ConfigCache, logger: Logger) {
    this.#database = database;
    this.#config = config;
    this.#failures = new FailureLog(logger, "follow the keys");
  }

  async check(key: string): Promise<ApiKey | null> {
    if (this.#stopped) throw shutDown();
    const waiting = this.#poller ? this.#pauses?.check(performance.now()) : this.#load();
    if (waiting) await waiting;
    const id = idOf(key);
    if (id === undefined || this.#revoked.has(id)) return null;
    if (!this.#keys.has(id) && this.#mayPollEarly()) await this.refresh();
    const found = this.#keys.get(id);
    const hash = Buffer.from(hashOf(key));
    return found?.hash.length === hash.length && timingSafeEqual(found.hash, hash) ? found.known : null;
  }

  /** Does nothing in a process that checks no keys. Never rejects. */
  async refresh(): Promise<void> {
    if (this.#poller) await atMost(MAX_WAIT_MS, this.#poller.run());
  }

  forget(id: string): void {
    this.#revoked.add(id);
  }

  stop(): void {
    this.#stopped = true;
    this.#poller?.stop();
    this.#pauses?.stop();
  }

  /** If it fails, the next check tries again. */
  #load(): Promise<void> {
    this.#loading ??= keptAlive(this.#read()).then(
      () => {
        if (this.#stopped) return;
        this.#poller = new Poller(POLL_MS, this.#failures, () => this.#read());
        this.#pauses = new PauseDetector(() => this.refresh());
      },
      (error) => {
        this.#loading = undefined;
        throw error;
      },
    );
    return this.#loading;
  }

  #mayPollEarly(): boolean {
    const second = Math.floor(performance.now() / 1000);
    if (second !== this.#earlyPolls.second) this.#earlyPolls = { second, count: 0 };
    return !this.#failures.failing && this.#earlyPolls.count++ < MAX_EARLY_POLLS;
  }

  async #read(): Promise<void> {
    const fingerprint = await this.#database.read(readKeysFingerprint, BACKGROUND);
    if (fingerprint === this.#fingerprint) return;
    const rows = await this.#database.read(readKeys, BACKGROUND);
    // A key's source may be as new as the key.
    if (rows.some(({ source }) => !this.#config.rows.source.has(source))) await this.#config.refresh(BACKGROUND);
    this.#keys = new Map(rows.map((row) => [row.id, { hash: Buffer.from(row.hash), known: publicKey(row) }]));
    this.#fingerprint = fingerprint;
  }
}
