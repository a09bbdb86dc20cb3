import { ChannelError, ProviderError } from "verimux";
import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, failure, inbox, openVerifier, outcomes, PERSON, setUp } from "../support/verifier.js";

const NOON = Date.parse("2027-01-15T04:00:00Z");
const ONE_ALERT = { dailyLimit: 100, warnThreshold: 1 };
const deliveries = async (verifier) => (await verifier.alerts.list())[0]?.deliveries;

describe.each(DATABASES)("alerts on %s", (kind) => {
  it("tells the contact at the threshold and at the limit, once for each limit and day", async () => {
    let now = NOON;
    const source = { dailyLimit: 10, contactName: "王工", contactMobile: "13800000000" };
    const { verifier, verify, alerts, logger } = await setUp(kind, { source, now: () => now });
    await outcomes(7, () => verify());
    expect(await verifier.alerts.list()).toEqual([]);
    await outcomes(9, () => verify());
    await eventually(() => expect(alerts).toHaveLength(2));
    expect(alerts[0]).toEqual({
      id: expect.any(String),
      type: "threshold",
      scope: "source",
      name: "shop",
      others: [],
      product: null,
      unit: "calls",
      stranded: null,
      since: null,
      used: 8,
      limit: 10,
      period: "day",
      threshold: 80,
      resetsAt: new Date("2027-01-15T16:00Z"),
      runsOutAt: new Date("2027-01-15T07:00Z"),
      reason: null,
      timeZone: "Asia/Shanghai",
      contact: { name: "王工", mobile: "13800000000", email: null },
      message: expect.stringContaining("8 of 10"),
      at: new Date(NOON),
    });
    expect(alerts[1]).toMatchObject({ type: "exhausted", used: 10 });
    expect(logger.lines.filter(({ fields }) => fields.alert).map(({ message }) => message)).toEqual(
      alerts.map(({ message }) => message),
    );

    await verifier.sources.set("shop", { contactName: "李工" });
    await failure(verify());
    await verifier.sources.set("shop", { dailyLimit: 15 });
    await outcomes(2, () => verify());
    now += 86_400_000;
    await outcomes(12, () => verify());
    const all = await verifier.alerts.list();
    expect(all.map(({ type, used, limit }) => `${type} ${used}/${limit}`).reverse()).toEqual([
      "threshold 8/10",
      "exhausted 10/10",
      "threshold 12/15",
      "threshold 12/15",
    ]);
  });

  it("retries with the same id, while a hanging channel delays neither calls nor other channels", async () => {
    const ids = [];
    const flaky = { send: ({ id }) => ids.push(id) < 2 && Promise.reject(new Error("https://secret.example")) };
    const good = inbox();
    const channels = { dead: { send: () => new Promise(() => {}) }, flaky, good };
    const { verifier, verify, logger } = await setUp(kind, { source: ONE_ALERT, channels });
    await verify();
    await eventually(async () =>
      expect(await deliveries(verifier)).toMatchObject([
        { channel: "dead", state: "pending" },
        { channel: "flaky", state: "delivered", attempts: 2, deliveredAt: expect.any(Date) },
        { channel: "good", state: "delivered", attempts: 1 },
      ]),
    );
    expect(ids).toEqual([good.alerts[0].id, good.alerts[0].id]);
    expect(logger.lines.map(({ message }) => message).join()).toContain("flaky: the channel threw Error; retrying");
    expect(JSON.stringify(logger.lines)).not.toContain("secret.example");
  });

  it("leaves an alert for a process that has the channel", async () => {
    const { verifier, verify, database } = await setUp(kind, { source: ONE_ALERT, channels: {} });
    await verify();
    await verifier.close();
    const ops = inbox();
    const later = await openVerifier(database, { providers: {}, channels: { ops } });
    await eventually(async () => expect(await deliveries(later)).toMatchObject([{ state: "delivered" }]));
    expect(ops.alerts).toMatchObject([{ type: "threshold", at: expect.any(Date) }]);
  });

  it("sends what it has just recorded before it closes", async () => {
    const { verifier, verify, alerts } = await setUp(kind, { source: ONE_ALERT });
    await verifier.alerts.test();
    await verify();
    await verifier.close();
    expect(alerts.map(({ type }) => type)).toEqual(["test", "threshold"]);
  });

  it("gives up after a day, and lets an operator resend", async () => {
    let broken = true;
    const ops = { send: () => broken && Promise.reject(new ChannelError("HTTP 500")) };
    const good = inbox();
    const { verifier, verify, database } = await setUp(kind, { source: ONE_ALERT, channels: { good, ops } });
    await verify();
    const tried = { state: "pending", lastError: "HTTP 500", nextAttemptAt: expect.any(Date) };
    await eventually(async () => expect(await deliveries(verifier)).toMatchObject([{ state: "delivered" }, tried]));
    await database.sql("UPDATE verimux_delivery SET give_up_at = give_up_at - 86400000");
    await eventually(async () => expect((await deliveries(verifier))[1].state).toBe("failed"));
    broken = false;
    const { id } = good.alerts[0];
    expect(await verifier.alerts.retry(id)).toEqual(["ops"]);
    await eventually(async () =>
      expect((await deliveries(verifier))[1]).toMatchObject({ state: "delivered", lastError: null }),
    );
    expect(good.alerts).toHaveLength(1);
    expect((await failure(verifier.alerts.retry("nothing"))).message).toMatch(/no alert has that id/);
    expect((await failure(verifier.alerts.retry(id, "opps"))).message).toMatch(/channel/);
  });

  it("gets the others through when the service refuses one alert in a digest", async () => {
    const sent = [];
    const send = (alerts) => {
      if (alerts.some(({ name }) => name === "s2")) throw new ChannelError("content refused");
      sent.push(...alerts.map(({ name }) => name));
    };
    const ops = { send: (alert) => send([alert]), digest: { fit: (alerts) => alerts.length, send } };
    const { verifier } = await setUp(kind, { channels: { ops } });
    await verifier.sources.setMany([0, 1, 2, 3].map((i) => ({ name: `s${i}`, weights: "A:1", ...ONE_ALERT })));
    await outcomes(4, (i) => verifier.verify({ source: `s${i}`, ...PERSON }));
    await eventually(() => expect(sent.toSorted()).toEqual(["s0", "s1", "s3"]), 20_000);
  });

  it("tests channels on demand, to a row's contact", async () => {
    const good = inbox();
    const channels = { good, bad: { send: () => Promise.reject(new ChannelError("HTTP 404")) } };
    const { verifier } = await setUp(kind, { channels, language: "zh", source: { contactEmail: "ops@example.com" } });
    expect(await verifier.alerts.test(undefined, { source: "shop" })).toEqual([
      { channel: "good", ok: true, error: null },
      { channel: "bad", ok: false, error: "HTTP 404" },
    ]);
    expect(good.alerts).toMatchObject([
      { type: "test", contact: { email: "ops@example.com" }, message: expect.stringMatching(/测试/) },
    ]);
    expect(await verifier.alerts.list()).toEqual([]);
  });

  it("tells of an outage and its end once, though two processes see both", async () => {
    const { verifier, database, A, B, alerts } = await setUp(kind, { source: { strategy: "round-robin" } });
    const sides = [verifier, await openVerifier(database, { providers: { A, B } })];
    const until = (state) =>
      eventually(async () => {
        for (const side of sides) await outcomes(10, () => side.verify({ source: "shop", ...PERSON }));
        expect(sides.map((side) => side.health()[0].state)).toEqual([state, state]);
        expect(alerts.at(-1)?.type).toBe(state === "sick" ? "provider_down" : "provider_recovered");
      }, 40_000);
    A.answer = () => Promise.reject(new ProviderError("unavailable"));
    await until("sick");
    A.answer = B.answer;
    await until("healthy");
    await sides[1].close();
    expect(await verifier.alerts.list()).toMatchObject([
      { type: "provider_recovered", name: "A" },
      { type: "provider_down", name: "A", reason: "failing" },
    ]);
  }, 90_000);
});
