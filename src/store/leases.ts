import { sqltag as sql } from "@prisma/client/runtime/client";
import { lockRows } from "./bulk.js";
import type { Session } from "./session.js";

/** The database's clock, which all processes share, in epoch milliseconds. */
export async function databaseNow(session: Session): Promise<number> {
  return Number((await session.query(sql`SELECT ${session.dialect.now}`))[0]?.[0]);
}

/** Keeps every other holder of this name out until the transaction ends. */
export async function lock(
  session: Session,
  name: string,
): Promise<{ holder: string; expiresAt: number; token: number }> {
  const rows = await lockRows(session, "lease", { name: "text" }, [[name]], "holder, expires_at, token");
  const [holder, expiresAt, token] = rows.get(name) ?? [];
  return { holder: String(holder), expiresAt: Number(expiresAt), token: Number(token) };
}

/** A holder trusts its lease for less time than the others do, so that it can stop before one of them starts. */
const TRUSTED = 0.8;

/**
 * A right that one process has for a while, and loses by going silent. The row is judged by the database's clock;
 * this is the holder's side, which knows without a query whether it may still act, even after being frozen.
 */
export class Lease {
  readonly holder = crypto.randomUUID();
  readonly ms: number;
  readonly #onExpiring: (() => void) | undefined;
  #trustedUntil = 0;
  #timer: NodeJS.Timeout | undefined;

  /** `onExpiring` is called when `held` turns false for want of a renewal. */
  constructor(ms: number, onExpiring?: () => void) {
    this.ms = ms;
    this.#onExpiring = onExpiring;
  }

  get held(): boolean {
    return performance.now() < this.#trustedUntil;
  }

  /** `commit` takes or extends the row, and says whether it could. The lease counts from before it was sent. */
  async renew(commit: () => Promise<boolean>): Promise<boolean> {
    const trustedUntil = performance.now() + TRUSTED * this.ms;
    const renewed = await commit();
    this.drop();
    if (!renewed) return false;
    this.#trustedUntil = trustedUntil;
    const leftMs = Math.max(0, trustedUntil - performance.now());
    if (this.#onExpiring) this.#timer = setTimeout(this.#onExpiring, leftMs).unref();
    return true;
  }

  /** Stops trusting the lease. The row is left to run out, or to `releaseLease`. */
  drop(): void {
    this.#trustedUntil = 0;
    clearTimeout(this.#timer);
  }
}

/** Takes or extends the lease of this name, if its row exists. SQL, since Prisma cannot read the database's clock. */
export async function tryLease(session: Session, name: string, { holder, ms }: Lease): Promise<boolean> {
  const { table, now } = session.dialect;
  const changed = await session.execute(sql`
    UPDATE ${table("lease")} SET holder = ${holder}, expires_at = ${now} + ${ms}
    WHERE name = ${name} AND (holder = ${holder} OR expires_at <= ${now})`);
  return changed > 0;
}

/** Inside a transaction: takes or extends the lease and gives 0, or gives the ms for which it is another's. */
export async function takeLease(session: Session, name: string, lease: Lease): Promise<number> {
  const { expiresAt } = await lock(session, name);
  return (await tryLease(session, name, lease)) ? 0 : Math.max(1, expiresAt - (await databaseNow(session)));
}

/** Gives a lease up. Nobody can take it for another `afterMs`. */
export async function releaseLease(session: Session, name: string, lease: Lease, afterMs = 0): Promise<void> {
  const { table, now } = session.dialect;
  lease.drop();
  await session.execute(sql`
    UPDATE ${table("lease")} SET holder = '', expires_at = ${now} + ${Math.ceil(afterMs)}
    WHERE name = ${name} AND holder = ${lease.holder}`);
}
