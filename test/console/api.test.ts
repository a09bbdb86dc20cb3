import { parse } from "csv-parse/sync";
import { createAdmin, ProviderError } from "verimux";
import { describe, expect, onTestFinished, test } from "vitest";
import { DATABASES, freshDatabase, SERVERS } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, openVerifier, PERSON, stub } from "../support/verifier.js";
import { manySources, setUpConsole, start } from "./support.js";

const SHOP = { scope: "source", name: "shop" };
const names = ({ json }) => json.lines.map(({ row }) => row.name);

describe.each(DATABASES)("on %s", (kind) => {
  test("the overview shows another process's calls, by the admin's own calendar", async () => {
    let now = Date.parse("2026-03-01T20:00:00Z");
    const source = { weights: "A:1,B:1", strategy: "ordered", dailyLimit: 5 };
    const { verifier, database, verify, A } = await setUpConsole({ source, now: () => now }, kind);
    await verifier.providers.set("A", { unitPrice: "0.1" });
    await verify();
    now += 86_400_000;
    for (let count = 0; count < 3; count++) await verify();
    A.answer = () => Promise.reject(new ProviderError("unavailable"));
    await verify();
    await verifier.close();

    const admin = await createAdmin({ database: database.url, now: () => now });
    onTestFinished(() => admin.close());
    const { api } = await start(admin);
    const [traffic, sources] = [(await api("overview")).json, (await api("sources")).json];
    expect([traffic.days.length, traffic.days.at(-1)]).toEqual([30, "2026-03-03"]);
    expect(traffic.totals).toMatchObject({ calls: 6, failures: 1, cost: "0.4", maybeCost: "0.1" });
    expect(traffic.providers.map(({ totals }) => totals.calls)).toEqual([5, 1]);
    expect(sources.lines).toMatchObject([
      {
        state: "warning",
        usage: { day: { used: 4, limit: 5 } },
        totals: { calls: 5 },
        answers: [
          ["A", 4],
          ["B", 1],
        ],
      },
    ]);
    const today = (await api("source?name=shop&days=1")).json;
    expect([today.traffic.days.length, today.source.totals.calls]).toEqual([7, 4]);
    expect(today.explanation.next).toBe("A");
    expect((await api("provider?name=B")).json.traffic.totals.calls).toBe(1);
  });

  test("of two saves from one version, one gets a conflict", async () => {
    const { api, verifier } = await setUpConsole({}, kind);
    const { version } = (await api("row?scope=source&name=shop")).json.row;
    const answers = await Promise.all(
      [1, 2].map((dailyLimit) => api("save", { ...SHOP, fields: { dailyLimit }, ifVersion: version })),
    );
    expect(answers.map(({ status }) => status).sort()).toEqual([200, 409]);
    expect((await verifier.sources.get("shop")).dailyLimit).toBe(answers[0].status === 200 ? 1 : 2);
    expect((await api("remove", { ...SHOP, ifVersion: version })).status).toBe(409);
  });
});

test.for(SERVERS)("with %s away the answer is 503, until it is back", async (kind) => {
  const proxy = await startProxy((await freshDatabase(kind)).url);
  const { api } = await start(await openVerifier(proxy, { providers: { A: stub() }, jobs: false }));
  proxy.refuse();
  expect(await api("overview")).toMatchObject({ status: 503, json: { error: { code: "STORE_UNAVAILABLE" } } });
  await proxy.heal();
  await eventually(async () => expect((await api("overview")).status).toBe(200));
});

test("10,000 sources come a page at a time, the most urgent first", async () => {
  const { api, verifier, sql } = await setUpConsole();
  await verifier.sources.setMany(manySources(10_000));
  await verifier.sources.set("app-09000", { dailyLimit: 0, contactName: "Wang" });
  await verifier.sources.set("app-00001", { open: false });
  await sql("UPDATE verimux_source SET weights = 'A:x' WHERE name = 'app-09999'");
  const first = await api("sources");
  expect(names(first).slice(0, 4)).toEqual(["app-09999", "app-09000", "app-00000", "app-00001"]);
  expect(first.json).toMatchObject({ pages: 501, states: { invalid: 1, full: 1, closed: 1, ok: 9998 } });
  expect(first.text.length).toBeLessThan(30_000);
  expect(names(await api("sources?search=wANG"))).toEqual(["app-09000"]);
  expect(names(await api("sources?state=closed"))).toEqual(["app-00001"]);
  expect(names(await api("sources?sort=name&page=999"))).toEqual(["shop"]);
});

test("a row whose very name SQL made invalid does not break the overview", async () => {
  const { api, sql } = await setUpConsole();
  await sql("INSERT INTO verimux_source (name, weights) VALUES ('', 'A:1'), ('a' || char(9) || 'b', 'A:1')");
  await sql("INSERT INTO verimux_provider (name) VALUES ('a b')");
  await sql("INSERT INTO verimux_offer (provider, product) VALUES ('A', 'No Product')");
  expect((await api("sources")).json.states).toMatchObject({ invalid: 2, ok: 1 });
  for (const page of ["overview", "provider?name=A", "source?name=shop"]) expect((await api(page)).status).toBe(200);
});

test("a row that has never been valid is not reported as opened", async () => {
  const { api, sql } = await setUpConsole();
  await sql("INSERT INTO verimux_source (name, weights) VALUES ('new', 'A:x')");
  const answer = await api("open", { scope: "source", name: "new", open: true });
  expect(answer).toMatchObject({ status: 400, json: { error: { issues: [{ field: "weights" }] } } });
});

test("bad requests name the field, and change nothing", async () => {
  const { api, verifier } = await setUpConsole();
  const before = await verifier.sources.get("shop");
  for (const [path, body, field] of [
    ["overview?days=0", undefined, "days"],
    ["row?scope=usage&name=x", undefined, "scope"],
    ["save", { ...SHOP, fields: { dailyLimit: 1 } }, "ifVersion"],
    ["save", { ...SHOP, fields: { dailyLimit: -1 }, ifVersion: before.version }, "dailyLimit"],
    ["resend", { id: "none" }, "id"],
  ]) {
    expect(await api(path, body)).toMatchObject({ status: 400, json: { error: { issues: [{ field }] } } });
  }
  expect((await api("source?name=none")).status).toBe(404);
  expect((await api("open", { scope: "provider", name: "gone", open: true })).status).toBe(409);
  expect(await verifier.providers.get("gone")).toBeNull();
  expect(await verifier.sources.get("shop")).toEqual(before);
});

test("the history of both tables is paged as one, with nothing lost or repeated", async () => {
  const { api, verifier } = await setUpConsole();
  await verifier.sources.setMany(manySources(60));
  await verifier.providers.set("A", { dailyLimit: 1 });
  const first = (await api("history")).json;
  const second = (await api(`history?beforeId=${first.items.at(-1).id}`)).json;
  expect([first.more, second.more, first.items[0].name]).toEqual([true, false, "A"]);
  const ids = [...first.items, ...second.items].map(({ id }) => id);
  expect([ids.length, new Set(ids).size]).toEqual([64, 64]);
});

test("today is each row's own day, and a removed provider's costs are still in the sums", async () => {
  // It is 1 March in Los Angeles throughout. In Shanghai, 2 March begins between the two rounds.
  let now = Date.parse("2026-03-01T15:00:00Z");
  const providers = { A: stub(), B: stub(), C: stub() };
  const source = { strategy: "round-robin", timeZone: "America/Los_Angeles" };
  const { api, verifier, verify } = await setUpConsole({ providers, source, now: () => now });
  await verifier.providers.setMany([
    { name: "A", unitPrice: "0.1" },
    { name: "B", unitPrice: "0.2", timeZone: "America/Los_Angeles" },
    { name: "C", unitPrice: "0.4" },
  ]);
  for (let count = 0; count < 6; count++) {
    if (count === 3) now += 2 * 3_600_000;
    await verify();
  }
  await verifier.sources.set("shop", { weights: "A:1,B:1" });
  await verifier.offers.set("C", "id_2", { dailyLimit: 9 });
  await verifier.providers.remove("C");
  const [traffic, sources] = [(await api("overview?days=1")).json, (await api("sources?days=1")).json];
  expect(traffic.providers.map(({ totals }) => totals.calls)).toEqual([1, 2]);
  expect(traffic.removed).toMatchObject([{ provider: "C", calls: 1, cost: "0.4" }]);
  expect(traffic.totals).toMatchObject({ calls: 4, cost: "0.9" });
  expect(sources.lines).toMatchObject([{ usage: { day: { used: 6 } }, totals: { calls: 6, cost: "1.4" } }]);
  expect((await api("provider?name=C")).json).toMatchObject({ provider: null, traffic: { totals: { calls: 2 } } });
  expect((await api("costs?from=2026-03-01&to=2026-03-31&by=provider")).json).toMatchObject({
    lines: [{ provider: "C", cost: "0.8", removed: true }, { provider: "B" }, { provider: "A" }],
    total: { cost: "1.4" },
  });
});

test("sources are ordered by how full their nearest limit is, budgets too", async () => {
  const { api, verifier } = await setUpConsole({ providers: { A: stub() }, source: { dailyLimit: 1000 } });
  await verifier.providers.set("A", { unitPrice: "1" });
  await verifier.sources.set("monthly", { weights: "A:1", monthlyLimit: 4 });
  await verifier.sources.set("money", { weights: "A:1", monthlyBudget: "2" });
  for (const source of ["shop", "shop", "shop", "monthly", "money"]) await verifier.verify({ source, ...PERSON });
  expect(names(await api("sources"))).toEqual(["money", "monthly", "shop"]);
  expect(names(await api("sources?sort=fullness"))).toEqual(["money", "monthly", "shop"]);
  expect(names(await api("sources?sort=use"))[0]).toBe("shop");
});

test("a missing price is not shown as an invalid row", async () => {
  const { api } = await setUpConsole({ source: { monthlyBudget: "10" } });
  const [line] = (await api("overview")).json.providers;
  expect(line).toMatchObject({ state: "ok", row: { issues: [{ code: "no_price" }] } });
});

test("the CSV of costs keeps names as text, and an unknown cost apart from 0", async () => {
  const { api, verifier } = await setUpConsole({ now: () => Date.parse("2026-03-10T04:00:00Z") });
  await verifier.providers.set("A", { unitPrice: "0.1" });
  const sources = { "=1+1": "A:1", "＠sum": "A:1", "007": "A:1", '支付,"一"': "A:1", unpriced: "B:1" };
  for (const [source, weights] of Object.entries(sources)) {
    await verifier.sources.set(source, { weights });
    for (let count = 0; count < 3; count++) await verifier.verify({ source, ...PERSON });
  }
  const { text } = await api("costs.csv?from=2026-03-01&to=2026-03-31&language=zh");
  const rows = parse(text, { columns: true, bom: true });
  expect(
    Object.fromEntries(rows.map((row) => [row.来源, [row.供应商, row.产品, row.费用, row.无单价次数].join()])),
  ).toEqual({
    "'=1+1": "A,id_2,0.3,0",
    "'＠sum": "A,id_2,0.3,0",
    "'007": "A,id_2,0.3,0",
    '支付,"一"': "A,id_2,0.3,0",
    unpriced: "B,id_2,,3",
  });
});

test("a source that met its limit in a process that has ended is refusing until the limit is raised", async () => {
  const { verifier, database, verify } = await setUpConsole({ source: { dailyLimit: 0 } });
  await expect(verify()).rejects.toMatchObject({ code: "QUOTA_EXCEEDED" });
  await verifier.close();
  const admin = await createAdmin({ database: database.url });
  onTestFinished(() => admin.close());
  const { api } = await start(admin);
  expect((await api("last-hour")).json.failing).toMatchObject([{ source: "shop", refusal: "QUOTA_EXCEEDED" }]);
  await admin.sources.set("shop", { dailyLimit: 5 });
  await eventually(async () => expect((await api("last-hour")).json.failing).toMatchObject([{ refusal: null }]));
});
