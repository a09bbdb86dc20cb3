import { MARK_PREFIX } from "./counters.js";
import type { Session } from "./session.js";

/** Small enough that no caller notices the write lock being held. */
const BATCH = 500;

/** Each deletes one batch of what is older than `cutoff`, and says whether there may be more. */
type Pruner = (session: Session, times: { now: number; cutoff: number }) => Promise<boolean>;

const ledger: Pruner = async ({ models }, { cutoff }) => {
  // Rows are appended in time order, near enough, so the oldest are found without an index on the time.
  const oldest = await models.ledgerEntry.findMany({ select: { id: true }, orderBy: { id: "asc" }, take: BATCH });
  const last = oldest.at(-1);
  if (!last) return false;
  const { count } = await models.ledgerEntry.deleteMany({ where: { id: { lte: last.id }, at: { lt: cutoff } } });
  return count > 0;
};

const alerts: Pruner = async ({ models }, { now, cutoff }) => {
  const owed = await models.delivery.findMany({
    select: { alertId: true },
    where: { state: "pending", giveUpAt: { gt: cutoff } },
  });
  const kept = new Set(owed.map(({ alertId }) => alertId));
  const old = await models.alert.findMany({
    select: { id: true },
    where: { recordedAt: { lt: cutoff }, keepUntil: { lt: now } },
    orderBy: { recordedAt: "asc" },
    take: BATCH + kept.size,
  });
  const ids = old
    .map(({ id }) => id)
    .filter((id) => !kept.has(id))
    .slice(0, BATCH);
  await models.delivery.deleteMany({ where: { alertId: { in: ids } } });
  await models.alert.deleteMany({ where: { id: { in: ids } } });
  return ids.length === BATCH;
};

const cache: Pruner = async ({ models }, { now }) => {
  const expired = { expiresAt: { lt: now } };
  const old = await models.cacheEntry.findMany({ select: { id: true }, where: expired, take: BATCH });
  await models.cacheEntry.deleteMany({ where: { ...expired, id: { in: old.map(({ id }) => id) } } });
  return old.length === BATCH;
};

/** Marks of processes that were killed. A process that is still running just makes its mark again. */
const marks: Pruner = async ({ models }, { cutoff }) => {
  const id = { gt: MARK_PREFIX, lt: MARK_PREFIX + new Date(cutoff).toISOString().slice(0, 10) };
  const old = await models.counter.findMany({ select: { id: true }, where: { id }, take: BATCH });
  await models.counter.deleteMany({ where: { id: { in: old.map(({ id }) => id) } } });
  return old.length === BATCH;
};

export const PRUNERS = [ledger, alerts, cache, marks];
