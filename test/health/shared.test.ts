// Verifiers that share a database, each standing for a process.
import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { createAdmin, ProviderError } from "verimux";
import { describe, expect, it, onTestFinished } from "vitest";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, inbox, openVerifier, outcomes, PERSON, recordingLogger, stub } from "../support/verifier.js";

const matching = () => ({ outcome: "match" });
const failing = (kind, details?) => () => Promise.reject(new ProviderError(kind, details));
const IMPOSTOR = { name: "李四" };
const truthful = ({ name }) => ({ outcome: name === IMPOSTOR.name ? "mismatch" : "match" });

/** `count` verifiers with the same two vendors and channel, and a source `shop` that takes turns between them. */
async function setUpFleet(database, count, source = {}) {
  const [A, B, ops] = [stub(truthful), stub(truthful), inbox()];
  const open = (options?) =>
    openVerifier(database, { providers: { A, B }, channels: { ops }, jobs: false, ...options });
  const fleet = [];
  while (fleet.length < count) {
    fleet.push(await open());
    if (fleet.length === 1)
      await fleet[0].sources.set("shop", { weights: "A:1,B:1", strategy: "round-robin", ...source });
  }
  const told = (...types) => ops.alerts.filter(({ type }) => types.some((start) => type.startsWith(start)));
  return { A, B, fleet, open, told };
}

async function openAdmin({ url }) {
  const admin = await createAdmin({ database: url, logger: recordingLogger() });
  onTestFinished(() => admin.close());
  return admin;
}

const verify = (verifier, input?, options?) => verifier.verify({ source: "shop", ...PERSON, ...input }, options);
async function calls(verifier, count, input?) {
  const results = [];
  while (results.length < count) results.push(await verify(verifier, input).catch((error) => error));
  return results;
}
const stateAt = (verifier, name) => verifier.health().find(({ provider }) => provider === name).state;
const statusOf = async (admin, name) => (await admin.status()).providers.find((provider) => provider.name === name);

/** Keeps making `call` until `check` holds. */
const whileCalling = (call, check, timeout?) => eventually(() => call().then(check), timeout);

describe.each(DATABASES)("a fleet on %s", (kind) => {
  it("tells idle and new processes and admins of a sick vendor, and of its recovery", async () => {
    const database = await freshDatabase(kind);
    const { B, fleet, open, told } = await setUpFleet(database, 3);
    const [first, second, idle] = fleet;
    const admin = await openAdmin(database);
    expect(await admin.status()).toMatchObject({
      state: "ok",
      database: "ok",
      sources: [{ name: "shop", state: "ok" }],
    });

    const before = Date.now();
    B.answer = failing("unavailable");
    await Promise.all([calls(first, 12), calls(second, 12)]);
    await eventually(() => expect(stateAt(idle, "B")).toBe("sick"));
    expect(stateAt(await open(), "B")).toBe("sick");
    const status = await admin.status();
    expect(status).toMatchObject({
      state: "degraded",
      sources: [{ name: "shop", state: "degraded", reason: "failing", provider: "B" }],
      providers: [
        { name: "A", product: "id_2", state: "healthy", reason: null, since: null },
        { name: "B", product: "id_2", state: "sick", reason: "failing" },
      ],
    });
    expect(status.providers[1].since.getTime()).toBeGreaterThan(before - 1000);
    expect((await admin.explain("shop")).providers).toMatchObject([{ share: 1 }, { share: 0, reason: "sick" }]);

    const callUntilTold = (...types) =>
      whileCalling(
        () => calls(first, 2),
        () => expect(told("provider").map(({ type }) => type)).toEqual(types),
        20_000,
      );
    // The admin may know a poll sooner than the process that raises the alert, so B stays down until then.
    await callUntilTold("provider_down");
    B.answer = matching;
    await callUntilTold("provider_down", "provider_recovered");
    await eventually(async () => expect([(await admin.status()).state, stateAt(idle, "B")]).toEqual(["ok", "healthy"]));
  });

  it("shares parking, until an edit that the refused process did not live to see", async () => {
    const database = await freshDatabase(kind);
    const { B, fleet, open } = await setUpFleet(database, 1);
    B.answer = failing("out_of_credit");
    await calls(fleet[0], 2);
    await fleet[0].close();
    const later = await open();
    await calls(later, 10);
    expect([B.hits, stateAt(later, "B")]).toEqual([1, "parked"]);

    B.answer = matching;
    const admin = await openAdmin(database);
    await admin.providers.set("B", { totalLimit: 1000 });
    expect((await statusOf(admin, "B")).state).toBe("healthy");
    await whileCalling(
      () => calls(later, 2),
      () => expect(B.hits).toBeGreaterThan(3),
    );
  });
});

it("tells a process whose clock starts later, and differs, of what came before it", async () => {
  const database = await freshDatabase();
  const { A, B, fleet } = await setUpFleet(database, 2);
  B.answer = failing("unavailable");
  await Promise.all(fleet.map((verifier) => calls(verifier, 12)));
  A.answer = failing("out_of_credit");
  await calls(fleet[0], 1);
  await Promise.all(fleet.map((verifier) => verifier.close()));
  const program = `
    import { createVerifier } from "verimux";
    const adapter = { call() {} };
    const options = { database: process.argv[1], providers: { A: adapter, B: adapter }, now: () => Date.now() - 3600000 };
    const verifier = await createVerifier(options);
    console.log(verifier.health().map(({ state }) => state).join());
    await verifier.close();`;
  const { stdout } = await promisify(execFile)(process.execPath, [
    "--input-type=module",
    "--eval",
    program,
    database.url,
  ]);
  expect(stdout.trim()).toBe("parked,sick");
});

it("serves, and listens, where it cannot write what it has seen", async () => {
  const database = await freshDatabase();
  const { B, fleet, open } = await setUpFleet(database, 1);
  B.answer = failing("out_of_credit");
  await calls(fleet[0], 2);
  await fleet[0].close();
  await database.sql(
    "CREATE TRIGGER read_only BEFORE INSERT ON verimux_health BEGIN SELECT raise(ABORT, 'read-only'); END",
  );
  const logger = recordingLogger();
  const verifier = await open({ logger });
  const errors = () => logger.lines.filter(({ level }) => level === "error").map(({ message }) => message);
  await whileCalling(
    () => verify(verifier),
    () => expect(errors()).toEqual([expect.stringContaining("cannot share")]),
  );
  expect([B.hits, (await verifier.status()).database]).toEqual([1, "ok"]);
});

it("shares a rest", async () => {
  const { B, fleet } = await setUpFleet(await freshDatabase(), 2);
  B.answer = failing("throttled", { retryAfterMs: 30_000 });
  await calls(fleet[0], 2);
  await eventually(() => expect(stateAt(fleet[1], "B")).toBe("resting"));
  await calls(fleet[1], 10);
  expect(B.hits).toBe(1);
});

it.each(["unauthorized", "unavailable"])("keeps a vendor that is %s for one process alone", async (kind) => {
  const { B, fleet, open, told } = await setUpFleet(await freshDatabase(), 1);
  const [sound] = fleet;
  const broken = await open({ providers: { A: stub(), B: stub(failing(kind)) } });
  let made = 0;
  for (const end = Date.now() + 3000; Date.now() < end; made += 2) {
    await Promise.all([calls(sound, 2), calls(broken, 2), sleep(20)]);
  }
  expect([B.hits, stateAt(sound, "B"), (await statusOf(broken, "B")).state]).toEqual([made / 2, "healthy", "healthy"]);
  expect(stateAt(broken, "B")).not.toBe("healthy");
  expect(told("provider").map(({ type }) => type)).toEqual(kind === "unauthorized" ? ["provider_account"] : []);
});

it("lets a process with a new key try it at once", async () => {
  const { B, fleet, open } = await setUpFleet(await freshDatabase(), 2);
  B.answer = failing("unauthorized");
  await Promise.all(fleet.map((verifier) => calls(verifier, 2).then(() => verifier.close())));
  const mended = stub();
  await calls(await open({ providers: { A: stub(), B: mended } }), 10);
  expect(mended.hits).toBe(5);
});

it("keeps each product's health apart", async () => {
  const { B, fleet, told } = await setUpFleet(await freshDatabase(), 1);
  const [verifier] = fleet;
  await calls(verifier, 2);
  expect(verifier.health()).toMatchObject([
    { provider: "A", product: "id_2" },
    { provider: "B", product: "id_2" },
  ]);
  B.answer = (_, { product }) => (product === "mobile_3" ? failing("out_of_credit")() : matching());
  await calls(verifier, 4, { mobile: "13800138000" });
  expect((await calls(verifier, 4)).map(({ provider }) => provider)).toEqual(["A", "B", "A", "B"]);
  expect((await verifier.status()).providers.filter(({ name }) => name === "B")).toMatchObject([
    { product: "id_2", state: "healthy" },
    { product: "mobile_3", state: "parked", reason: "out_of_credit" },
  ]);
  await eventually(() => expect(told("provider")).toMatchObject([{ type: "provider_account", product: "mobile_3" }]));
});

it("has shared what a serverless call saw by the time it resolves", async () => {
  const database = await freshDatabase();
  const { B, open } = await setUpFleet(database, 1);
  const [serverless, admin] = [await open({ serverless: true }), await openAdmin(database)];
  B.answer = failing("out_of_credit");
  await calls(serverless, 2);
  expect(await database.sql("SELECT id FROM verimux_health WHERE body LIKE '%out_of_credit%'")).toHaveLength(1);
  expect((await statusOf(admin, "B")).state).toBe("parked");
});

it("passes over a row that it cannot read", async () => {
  const database = await freshDatabase();
  const { fleet } = await setUpFleet(database, 1);
  const rows = [
    ["x", "{"],
    ["y", '[{"provider":"B"}]'],
    ["y/sources", "[1]"],
    ["outages", "null"],
  ];
  await database.sql(
    `INSERT INTO verimux_health VALUES ${rows.map(([id, body]) => `('${id}', '${id}', ${Date.now()}, '${body}')`)}`,
  );
  expect(await fleet[0].status()).toMatchObject({ state: "ok", database: "ok" });
});

it("takes a run of good calls for the end of a source's outage", async () => {
  const { fleet } = await setUpFleet(await freshDatabase(), 1, { weights: "A:1" });
  const [verifier] = fleet;
  await verifier.providers.set("A", { dailyLimit: 0 });
  await calls(verifier, 100);
  expect((await verifier.status()).sources).toMatchObject([{ state: "down", reason: "NO_PROVIDER" }]);
  await verifier.providers.set("A", { dailyLimit: null });
  await calls(verifier, 20);
  expect((await verifier.status()).sources).toMatchObject([{ state: "ok", reason: null }]);
});

it.for(["busy", "idle"])("a %s process tells of a database that refuses writes", { timeout: 60_000 }, async (how) => {
  const database = await freshDatabase("sqlite");
  const { fleet, told } = await setUpFleet(database, 1);
  const tables = ["holder", "lease"];
  await verify(fleet[0]);
  for (const table of tables) {
    await database.sql(
      `CREATE TRIGGER no_${table} BEFORE UPDATE ON verimux_${table} BEGIN SELECT RAISE(FAIL, 'no'); END`,
    );
  }
  if (how === "busy") {
    await verify(fleet[0]);
    await eventually(async () =>
      expect(await fleet[0].status()).toMatchObject({ database: "away", state: "degraded" }),
    );
  }
  await eventually(() => expect(told("store")).toMatchObject([{ type: "store_down" }]), 30_000);
  for (const table of tables) await database.sql(`DROP TRIGGER no_${table}`);
  await eventually(() => expect(told("store").map(({ type }) => type)).toEqual(["store_down", "store_recovered"]));
  expect((await fleet[0].status()).database).toBe("ok");
});

/** One person in ten is a true mismatch. */
async function warmUp(verifier, count) {
  for (let made = 0; made < count; made += 20) {
    await calls(verifier, 2, IMPOSTOR);
    await calls(verifier, 18);
  }
}

it.each(DATABASES)("people who got a wrong answer are not given it again from the cache, on %s", async (kind) => {
  const { B, fleet, open, told } = await setUpFleet(await freshDatabase(kind), 1);
  const verifier = await open({ secret: "a secret of thirty-two characters" });
  await fleet[0].close();
  await verifier.sources.set("kept", { weights: "A:1,B:1", strategy: "round-robin", cacheSeconds: 3600 });
  const check = (name) => verify(verifier, { source: "kept", name });
  await warmUp(verifier, 100);
  await check(IMPOSTOR.name);
  B.answer = () => ({ outcome: "mismatch" });
  expect(await check("王五")).toMatchObject({ outcome: "mismatch", provider: "B" });
  expect(await check("王五")).toMatchObject({ outcome: "mismatch", cached: true });
  await calls(verifier, 100);
  await eventually(() => expect(told("provider")).toMatchObject([{ name: "B", reason: "wrong_answers" }]));
  expect(await check("王五")).toMatchObject({ outcome: "match", cached: false });
  expect(await check(IMPOSTOR.name)).toMatchObject({ outcome: "mismatch", provider: "A", cached: true });
});

describe("a jump in a provider's answers", () => {
  it("is a sickness if a second provider contradicts it, and the alert says since when", async () => {
    const { B, fleet, told } = await setUpFleet(await freshDatabase(), 1);
    const [verifier] = fleet;
    await warmUp(verifier, 100);
    await sleep(200);
    const since = Date.now();
    B.answer = () => ({ outcome: "mismatch" });
    const results = await calls(verifier, 100);
    expect(results.filter(({ outcome }) => outcome === "mismatch").length).toBeLessThanOrEqual(8);
    expect(await statusOf(verifier, "B")).toMatchObject({ state: "sick", reason: "wrong_answers" });
    await eventually(() => expect(told("provider")).toMatchObject([{ name: "B", reason: "wrong_answers" }]));
    expect(told("provider")[0].since.getTime()).toBeGreaterThan(since - 100);

    // Its probes turn nobody away.
    const { hits } = B;
    await whileCalling(
      () => calls(verifier, 2),
      (probed) => {
        results.push(...probed);
        expect(B.hits).toBeGreaterThan(hits);
      },
    );
    expect(results.slice(100).filter(({ outcome }) => outcome !== "match")).toEqual([]);
    B.answer = truthful;
    await whileCalling(
      () => calls(verifier, 4),
      () => expect(told("provider_recovered")).toHaveLength(1),
    );
  });

  it("ejects nobody if the source sends bad data", async () => {
    const { A, B, fleet, told } = await setUpFleet(await freshDatabase(), 1);
    await warmUp(fleet[0], 100);
    await calls(fleet[0], 500, IMPOSTOR);
    expect(A.hits + B.hits).toBeLessThan(600 + 35);
    expect([(await fleet[0].status()).state, told("provider")]).toEqual(["ok", []]);
  });

  it.each([
    ["many_negatives", "mismatch", 60],
    ["all_match", "match", 600],
  ])("raises provider_answers with %s where it cannot be checked", async (reason, outcome, count) => {
    const { A, fleet, told } = await setUpFleet(await freshDatabase(), 1, { weights: "A:1" });
    await warmUp(fleet[0], 400);
    A.answer = () => ({ outcome });
    await calls(fleet[0], count);
    await eventually(() => expect(told("provider")).toMatchObject([{ type: "provider_answers", name: "A", reason }]));
    expect(stateAt(fleet[0], "A")).toBe("healthy");
  });
});

it("tells once of sources that go down together and recover, and never of a caller's own failures", async () => {
  const database = await freshDatabase();
  const { A, B, fleet, told } = await setUpFleet(database, 2, { weights: "B:1" });
  const down = ["s1", "s2", "s3", "s4", "s5"];
  await fleet[0].sources.setMany([
    ...down.map((name) => ({ name, weights: "A:1" })),
    { name: "closed", weights: "B:1", open: false },
    { name: "spent", weights: "B:1", dailyLimit: 1 },
  ]);
  await eventually(() => verify(fleet[1], { source: "s5" }));
  B.answer = () => sleep(30, { outcome: "match" });
  const round = () =>
    Promise.allSettled(
      fleet.flatMap((verifier) => [
        ...[...down, "closed", "spent"].map((source) => verify(verifier, { source })),
        verify(verifier, { idNumber: "1" }),
        verify(verifier, {}, { deadlineMs: 5 }),
        sleep(100),
      ]),
    );

  A.answer = failing("unavailable", { billed: "maybe" });
  await whileCalling(round, () => expect(told("source")).not.toEqual([]), 30_000);
  const { state, sources } = await (await openAdmin(database)).status();
  expect([state, ...sources.map(({ name, state, reason }) => `${name} ${state} ${reason}`)]).toEqual([
    "down",
    "closed ok SOURCE_CLOSED",
    ...down.map((name) => `${name} down ALL_FAILED`),
    "shop ok null",
    "spent ok QUOTA_EXCEEDED",
  ]);
  const admin = await openAdmin(database);
  await sleep(200);
  await admin.sources.set("spent", { contactName: "王工" });
  expect((await admin.status()).sources.at(-1)).toMatchObject({ name: "spent", reason: null });

  A.answer = matching;
  await whileCalling(round, () => expect(told("source_recovered")).not.toEqual([]), 30_000);
  expect(told("source").map(({ type, reason, name, others }) => [type, reason, [name, ...others].sort()])).toEqual([
    ["source_down", "ALL_FAILED", down],
    ["source_recovered", null, down],
  ]);
}, 90_000);

describeServers("an outage of %s", (kind) => {
  it("is told of by one process, while each goes on by its own view and status() answers", async () => {
    const database = await freshDatabase(kind);
    const proxy = await startProxy(database.url);
    const { B, fleet, told } = await setUpFleet(proxy, 3);
    // The one that was chosen hands over as it closes.
    await fleet.shift().close();
    const holders = () => database.sql("SELECT holder FROM verimux_lease WHERE name = 'store_down' AND holder <> ''");
    await eventually(async () => expect(await holders()).toHaveLength(1));
    await outcomes(400, () => verify(fleet[0]));
    await sleep(500);

    const cutAt = Date.now();
    if (kind === "mysql") proxy.refuse();
    else proxy.blackHole();
    await eventually(async () =>
      expect(await fleet[1].status()).toMatchObject({ database: "away", state: "degraded" }),
    );
    B.answer = failing("unavailable");
    await calls(fleet[0], 12);
    expect((await statusOf(fleet[0], "B")).state).toBe("sick");
    await eventually(() => expect(told("store")).not.toEqual([]), 25_000);
    expect(Date.now() - cutAt).toBeGreaterThan(10_000);

    await proxy.heal();
    await eventually(
      () => expect(told("store").map(({ type }) => type)).toEqual(["store_down", "store_recovered"]),
      20_000,
    );
    await eventually(async () => expect((await fleet[1].status()).database).toBe("ok"));
  }, 70_000);
});

describeServers("an idle process on %s", (kind) => {
  it("neither reads nor writes health while others make calls and all is well", async () => {
    const database = await freshDatabase(kind);
    const proxy = await startProxy(database.url);
    const { fleet } = await setUpFleet(database, 2);
    await calls(await openVerifier(proxy, { providers: { A: stub(), B: stub() }, jobs: false }), 2);
    await sleep(4500);
    const seen = [];
    proxy.trap((request) => void seen.push(request), "none");
    for (const end = Date.now() + 3000; Date.now() < end; await sleep(20))
      await Promise.all(fleet.map((one) => verify(one)));
    expect(seen.length).toBeGreaterThan(1);
    expect(seen.filter((request) => request.includes("verimux_health"))).toEqual([]);
    expect(seen.length).toBeLessThan(8);
  });
});
