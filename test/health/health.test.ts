import { describe, expect, test } from "vitest";
import { Health } from "../../src/health/health.js";

function setUp() {
  const changes = [];
  const health = new Health({
    onChange: ({ provider }, change) => changes.push({ provider, ...change }),
    onNews() {},
    onAttempt() {},
  });
  const a = health.of("A", "id_2");
  const send = (now, lastResort = false) => {
    const tracked = a.admit(now, lastResort);
    tracked.sent(now);
    return tracked;
  };
  const attempt = (result, now, retryAfterMs?) => send(now).end(result, now + 10, retryAfterMs);
  /** Makes A sick at 100 ms, with the first probe due at 1,500. */
  const sicken = () => {
    for (let now = 50; now <= 90; now += 10) attempt("unavailable", now);
  };
  return { health, a, changes, send, attempt, sicken };
}

test("a name always gives the same object, which starts healthy", () => {
  const { health, a } = setUp();
  expect(health.of("A", "id_2")).toBe(a);
  expect(a.latencyMs).toBeUndefined();
  expect(a.report(0)).toEqual({
    provider: "A",
    product: "id_2",
    state: "healthy",
    reason: null,
    usualLatencyMs: null,
    inFlight: 0,
    retryInMs: null,
  });
});

test("latency is timed from sending, and follows recent answers", () => {
  const { a, send } = setUp();
  const tracked = a.admit(0, false);
  expect(a.report(1).inFlight).toBe(1);
  tracked.sent(5);
  tracked.end("ok", 15);
  expect(a.latencyMs).toBe(10);
  expect(a.report(15)).toMatchObject({ usualLatencyMs: expect.closeTo(10), inFlight: 0 });
  for (let now = 100; now < 5000; now += 100) send(now).end("ok", now + 30);
  expect(a.latencyMs).toBeCloseTo(30, 0);
});

test.each(["cancelled", "unsupported", "rejected"])("%s never counts against health", (result) => {
  const { a, attempt, changes } = setUp();
  for (let now = 0; now < 2000; now += 10) attempt(result, now);
  expect([a.standing(2000), changes]).toEqual(["healthy", []]);
});

describe("a sick provider", () => {
  test("is reported once, with its reason and the time to its probe", () => {
    const { a, sicken, send, changes } = setUp();
    sicken();
    expect(a.report(500)).toMatchObject({ state: "sick", reason: "failing", retryInMs: 1000 });
    send(600, true).end("unavailable", 610);
    expect(changes).toEqual([{ provider: "A", type: "down", reason: "failing" }]);
  });

  test("gets one probe at a time, and gives back one that was never sent", () => {
    const { a, sicken } = setUp();
    sicken();
    expect([a.standing(1499), a.standing(1500), a.standing(1500)]).toEqual(["sick", "healthy", "healthy"]);
    const probe = a.admit(1500, false);
    expect(a.standing(1500)).toBe("sick");
    probe.end("cancelled", 1501);
    expect(a.standing(1501)).toBe("healthy");
  });

  test("ramps up as it answers, and never turns away a last resort", () => {
    const { a, sicken, attempt, send } = setUp();
    sicken();
    attempt("ok", 1500);
    const admitted = (now) => Array.from({ length: 100 }, () => a.admit(now, false)).filter(Boolean);
    const first = admitted(1510);
    expect([first.length, a.report(1510).state]).toEqual([4, "recovering"]);
    send(1510, true).end("cancelled", 1510);
    for (const tracked of first) {
      tracked.sent(1510);
      tracked.end("ok", 1520);
    }
    expect(admitted(1520)).toHaveLength(20);
    expect([a.report(1710).state, admitted(1710).length]).toEqual(["healthy", 100]);
  });

  test("is not cured by an answer to a request from before it fell", () => {
    const { a, sicken, send } = setUp();
    const early = send(0);
    sicken();
    early.end("ok", 200);
    expect(a.standing(200)).toBe("sick");
  });
});

describe("a throttled provider", () => {
  test.each([
    [47_000, 47_000],
    [undefined, 100],
    [Number.NaN, 100],
    [-5, 100],
    [0, 0],
    [86_400_000, 60_000],
  ])("asking for %s ms rests for %d", (asked, rest) => {
    const { a, attempt, changes } = setUp();
    attempt("throttled", 0, asked);
    expect(a.report(10)).toMatchObject({ state: "resting", reason: "throttled", retryInMs: rest });
    expect([a.standing(9 + rest), a.standing(10 + rest), changes]).toEqual(["resting", "healthy", []]);
  });

  test("keeps its longest rest, whatever earlier requests bring back or its row says", () => {
    const { a, send } = setUp();
    const [long, short, answered] = [send(0), send(0), send(0)];
    long.end("throttled", 10, 5000);
    short.end("throttled", 11, 100);
    answered.end("ok", 12);
    a.free();
    expect(a.standing(5000)).toBe("resting");
  });

  test.each([
    ["ok", "healthy"],
    ["unavailable", "healthy"],
    ["throttled", "resting"],
    ["out_of_credit", "parked"],
  ])("gets one probe, and after %s is %s", (result, standing) => {
    const { a, attempt, send } = setUp();
    attempt("throttled", 0, 1000);
    const probe = send(1010);
    expect(a.standing(1010)).toBe("sick");
    probe.end(result, 1020);
    expect([a.standing(1020), a.report(1020).state]).toEqual([standing, standing]);
  });

  test("gets another probe if the first hangs", () => {
    const { a, attempt, send } = setUp();
    attempt("throttled", 0, 1000);
    send(1010);
    expect([a.standing(2509), a.standing(2510)]).toEqual(["sick", "healthy"]);
  });
});

describe.each(["out_of_credit", "unauthorized"])("a provider that says %s", (reason) => {
  const parked = { provider: "A", type: "parked", reason };
  const recovered = { provider: "A", type: "recovered" };

  test("is parked at once, and probed now and then until it answers", () => {
    const { a, attempt, send, changes } = setUp();
    attempt(reason, 0);
    expect(a.report(10)).toMatchObject({ state: "parked", reason, retryInMs: 30_000 });
    let now = 10;
    for (const result of [reason, "unavailable", "throttled", "ok"]) {
      now += 30_000;
      expect([a.standing(now - 1), a.standing(now)]).toEqual(["parked", "healthy"]);
      const probe = send(now);
      expect(a.standing(now)).toBe("parked");
      probe.end(result, now);
    }
    expect([a.standing(now), changes]).toEqual(["healthy", [parked, recovered]]);
  });

  test("is freed by an edit of its row, and has recovered only once it answers", () => {
    const { a, attempt, send, changes } = setUp();
    const [refused, answered] = [send(0), send(0)];
    attempt(reason, 0);
    a.free();
    refused.end(reason, 20);
    answered.end("ok", 20);
    expect([a.standing(20), changes]).toEqual(["healthy", [parked]]);
    attempt(reason, 30);
    expect([a.standing(40), changes]).toEqual(["parked", [parked]]);
    a.free();
    attempt("ok", 50);
    expect(changes).toEqual([parked, recovered]);
  });
});

describe("keys that have worked", () => {
  test("are tried again 1 s after one refusal", () => {
    const { a, attempt } = setUp();
    attempt("ok", 0);
    attempt("unauthorized", 100);
    expect([a.standing(1109), a.standing(1110)]).toEqual(["parked", "healthy"]);
    attempt("ok", 1110);
    expect(a.report(1120).state).toBe("healthy");
  });

  test("get ever fewer calls while they are refused", () => {
    const { a, attempt } = setUp();
    attempt("ok", 0);
    const sentAt = [];
    for (let now = 1000; now < 120_000; now += 500) {
      if (a.standing(now) === "healthy") attempt("unauthorized", sentAt[sentAt.push(now) - 1]);
    }
    expect(sentAt).toEqual([1000, 2500, 7500, 27_500, 58_000, 88_500, 119_000]);
  });

  test("raise no flood of events at a firewall that refuses now and then", () => {
    const { a, attempt, changes } = setUp();
    for (let now = 0; now < 600_000; now += 100) {
      if (a.standing(now) === "healthy") attempt(now % 5000 === 1000 ? "unauthorized" : "ok", now);
    }
    expect(changes.length).toBeLessThanOrEqual(6);
  });
});

describe("a cancelled attempt", () => {
  test.each([
    ["has answered in 10 ms", 20, 1500, "sick"],
    ["has answered in 10 ms", 20, 40, "healthy"],
    ["has answered twice", 2, 400, "sick"],
    ["has never answered", 0, 2000, "sick"],
    ["has never answered", 0, 800, "healthy"],
  ])("at a provider that %s (%d answers), after %d ms, leaves it %s", (_, answers, afterMs, state) => {
    const { a, attempt, send } = setUp();
    let now = 0;
    for (; now < answers * 20; now += 20) attempt("ok", now);
    for (let made = 0; made < 5; made++, now += afterMs) send(now).end("cancelled", now + afterMs);
    expect(a.report(now).state).toBe(state);
  });
});
