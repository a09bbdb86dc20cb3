import { STORE_ROW } from "../../alerts/draft.js";
import type { Outbox } from "../../alerts/outbox.js";
import type { AlertRecorder, Draft } from "../../alerts/recorder.js";
import type { Database } from "../../store/database.js";
import { postNotice } from "../../store/health.js";
import { Lease, releaseLease, takeLease, tryLease } from "../../store/leases.js";
import { NEVER } from "../types.js";

const OUTAGE_MS = 10_000;
const LEASE_NAME = "store_down";
const LEASE_MS = 20_000;
const RENEW_MS = 8000;

export interface StoreAlertsContext {
  database: Database;
  recorder: AlertRecorder;
  outbox: Outbox;
  dateOf(at: number): Date;
}

/** Raises `store_down` and `store_recovered`. With no database nobody can be chosen, so a lease chooses beforehand. */
export class StoreAlerts {
  readonly #context: StoreAlertsContext;
  readonly #lease = new Lease(LEASE_MS);
  #hasRow = false;
  #triedAt = NEVER;
  #renewing: Promise<unknown> | undefined;
  #outage: { sinceAt: number; isOurs: boolean; sending?: Promise<void> } | undefined;

  constructor(context: StoreAlertsContext) {
    this.#context = context;
  }

  /** The database has answered a read. After a notice, the process that was chosen may have gone. */
  async reached(hasNotice: boolean, now: number): Promise<void> {
    const isDue = this.#outage || now - this.#triedAt >= RENEW_MS || (hasNotice && !this.#lease.held);
    if (this.#renewing || !isDue) return;
    this.#triedAt = now;
    this.#renewing = this.#renew();
    await this.#renewing;
    this.#renewing = undefined;
  }

  failed(now: number): void {
    const { recorder, outbox } = this.#context;
    this.#outage ??= { sinceAt: now, isOurs: this.#lease.held };
    const outage = this.#outage;
    if (outage.isOurs && now - outage.sinceAt >= OUTAGE_MS)
      outage.sending ??= recorder.sendDirect(this.#draft("store_down", outage.sinceAt), outbox);
  }

  /** Hands the task to another process. */
  async close(): Promise<void> {
    await this.#renewing;
    if (!this.#lease.held || this.#outage) return;
    await this.#context.database.writeAlone(async (session) => {
      await releaseLease(session, LEASE_NAME, this.#lease);
      await postNotice(session);
    });
  }

  async #renew(): Promise<void> {
    const { database } = this.#context;
    const lease = this.#lease;
    const commit = this.#hasRow
      ? () => database.writeAlone((session) => tryLease(session, LEASE_NAME, lease))
      : () => database.write(async (session) => (await takeLease(session, LEASE_NAME, lease)) === 0);
    // This is a write, so it tells an idle process of a database that has become read-only.
    await lease.renew(commit).then(
      () => this.#wrote(),
      () => this.failed(performance.now()),
    );
  }

  #wrote(): void {
    const outage = this.#outage;
    this.#hasRow = true;
    this.#outage = undefined;
    void outage?.sending?.then(() => {
      const draft = this.#draft("store_recovered", outage.sinceAt);
      this.#context.recorder.consider(draft.subject, () => draft);
    });
  }

  #draft(type: "store_down" | "store_recovered", sinceAt: number): Draft {
    const facts = { since: this.#context.dateOf(sinceAt) };
    return { subject: `${type}\t${crypto.randomUUID()}`, type, scope: "store", entry: STORE_ROW, facts };
  }
}
