import { inspect } from "node:util";
import { expect } from "vitest";
import { withDefaults } from "../../../src/alerts/alert.js";
import { ChannelError } from "../../../src/alerts/channel.js";
import { describeAlert } from "../../../src/alerts/message.js";
import { LOGIN, SECRET, SMS, TOKEN, WEBHOOK_SECRET } from "../../support/channel-servers.js";

export function alertOf({ contact = {}, ...fields } = {}, language = "en") {
  const facts = {
    id: "alert-1",
    type: "threshold",
    scope: "source",
    name: "checkout",
    used: 8000,
    limit: 10_000,
    period: "day",
    threshold: 80,
    resetsAt: new Date("2026-03-01T16:00:00Z"),
    runsOutAt: new Date("2026-03-01T10:30:00Z"),
    reason: null,
    timeZone: "Asia/Shanghai",
    contact: { name: "王工", mobile: "13800000000", email: "wang@example.com", ...contact },
    at: new Date("2026-03-01T06:48:00Z"),
    ...fields,
  };
  const alert = { ...facts, ...withDefaults(facts) };
  return { ...alert, message: describeAlert(alert, language) };
}

/** 200 sources that crossed together. */
export const crowd = (contactOf = (_index) => ({})) =>
  Array.from({ length: 200 }, (_, index) =>
    alertOf({ id: `alert-${index}`, name: `source-${index}-end`, contact: contactOf(index) }),
  );

export const context = () => ({ signal: new AbortController().signal });

/** Sends a backlog as the outbox does, moving the server's clock in place of waiting. Gives the time it would take. */
export async function drain(channel, alerts, server) {
  const queue = [...alerts];
  let waitedMs = 0;
  while (queue.length > 0) {
    await channel.digest.send(queue.splice(0, channel.digest.fit(queue)), context());
    if (queue.length > 0) waitedMs += channel.pace.intervalMs;
    server.skippedMs = waitedMs;
  }
  return waitedMs;
}

export function expectNoSecret(value) {
  const shown = inspect(value, { depth: null, showHidden: true }) + JSON.stringify(value);
  const secrets = [
    TOKEN,
    SECRET,
    WEBHOOK_SECRET.slice(6),
    LOGIN.pass,
    SMS.accessKeyId,
    SMS.accessKeySecret,
    "127.0.0.1",
  ];
  for (const secret of secrets) expect(shown).not.toContain(secret);
}

/** The ChannelError of a delivery that must fail, checked to hold no secret. */
export async function failureOf(delivery) {
  const error = await delivery.then(
    () => expect.unreachable("the delivery succeeded"),
    (thrown) => thrown,
  );
  expect(error).toBeInstanceOf(ChannelError);
  expectNoSecret(error);
  return error;
}
