import { randomUUID } from "node:crypto";

/** A call's order is its millisecond times this, plus a count, which still fits in a double. */
const PER_MS = 1024;
const VERSION_7 = /^([\da-f]{8})-([\da-f]{4})-7([\da-f]{3})-[\da-f]{4}-[\da-f]{12}$/;
const COUNTS = Array.from({ length: PER_MS }, (_, count) => (0x7000 + count).toString(16));

export const orderAt = (time: number) => Math.floor(time) * PER_MS;
export const timeOf = (order: number) => Math.floor(order / PER_MS);

/** The number by which a call's rows are indexed. Ids from before schema version 2 are random, and have none. */
export function orderOf(requestId: string): number | undefined {
  const [, high, low, count] = VERSION_7.exec(requestId) ?? [];
  return count === undefined ? undefined : orderAt(Number(`0x${high}${low}`)) + Number(`0x${count}`);
}

const last = { at: 0, order: 0, time: -1, prefix: "" };

/** A UUID of version 7. Ids sort in the order that they were made, and give each record its time. */
export function newRequestId(at: number): string {
  const order = Math.max(orderAt(at), at < last.at ? 0 : last.order + 1);
  last.at = at;
  last.order = order;
  if (timeOf(order) !== last.time) {
    last.time = timeOf(order);
    const digits = last.time.toString(16).padStart(12, "0");
    last.prefix = `${digits.slice(0, 8)}-${digits.slice(8)}-`;
  }
  // Lowering the case makes one string of the pieces, which is far cheaper to hold until it is stored.
  return (last.prefix + COUNTS[order % PER_MS] + randomUUID().slice(18)).toLowerCase();
}
