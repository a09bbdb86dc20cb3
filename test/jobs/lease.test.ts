import { expect, it, onTestFinished, vi } from "vitest";
import { Lease } from "../../src/store/leases.js";

it("is trusted for four fifths of its time, counted from before the commit was sent", async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const expiring = vi.fn();
  const lease = new Lease(1000, expiring);
  expect(lease.held).toBe(false);
  await lease.renew(async () => Boolean(vi.advanceTimersByTime(300)));
  await expect(lease.renew(() => Promise.reject(new Error("away")))).rejects.toThrow("away");
  vi.advanceTimersByTime(499);
  expect([lease.held, expiring.mock.calls.length]).toEqual([true, 0]);
  vi.advanceTimersByTime(1);
  expect([lease.held, expiring.mock.calls.length]).toEqual([false, 1]);
  await lease.renew(async () => true);
  await lease.renew(async () => false);
  expect(lease.held).toBe(false);
});
