import { createAdmin, ProviderError } from "verimux";
import { describe, expect, onTestFinished, test } from "vitest";
import { DATABASES, freshDatabase, SERVERS } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, openVerifier, stub } from "../support/verifier.js";
import { manySources, setUpConsole, start } from "./support.js";

const SHOP = { scope: "source", name: "shop" };
const names = ({ json }) => json.sources.lines.map(({ row }) => row.name);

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
    const { traffic, providers, sources } = (await api("overview")).json;
    expect([traffic.days.length, traffic.days.at(-1)]).toEqual([30, "2026-03-03"]);
    expect(traffic.totals).toMatchObject({ calls: 6, failures: 1, cost: "0.4", maybeCost: "0.1" });
    expect(providers.map(({ totals }) => totals.calls)).toEqual([5, 1]);
    expect(sources.lines).toMatchObject([
      {
        state: "warning",
        usage: { day: { used: 4, limit: 5 } },
        totals: { calls: 6 },
        byProvider: [{ calls: 5 }, { calls: 1 }],
      },
    ]);
    const today = (await api("detail?scope=source&name=shop&days=1")).json;
    expect([today.traffic.days.length, today.source.totals.calls]).toEqual([7, 5]);
    expect(today.source.explanation.next).toBe("A");
    expect((await api("detail?scope=provider&name=B")).json.traffic.totals.calls).toBe(1);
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
  const first = await api("overview");
  expect(names(first).slice(0, 4)).toEqual(["app-09999", "app-09000", "app-00000", "app-00001"]);
  expect(first.json.sources).toMatchObject({ pages: 501, states: { invalid: 1, full: 1, closed: 1, ok: 9998 } });
  expect(first.text.length).toBeLessThan(30_000);
  expect(names(await api("overview?search=wANG"))).toEqual(["app-09000"]);
  expect(names(await api("overview?state=closed"))).toEqual(["app-00001"]);
  expect(names(await api("overview?sort=name&page=999"))).toEqual(["shop"]);
});

test("a row whose very name SQL made invalid does not break the overview", async () => {
  const { api, sql } = await setUpConsole();
  await sql("INSERT INTO verimux_source (name, weights) VALUES ('', 'A:1'), ('a' || char(9) || 'b', 'A:1')");
  expect((await api("overview")).json.sources.states).toMatchObject({ invalid: 2, ok: 1 });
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
    ["detail?scope=usage&name=x", undefined, "scope"],
    ["save", { ...SHOP, fields: { dailyLimit: 1 } }, "ifVersion"],
    ["save", { ...SHOP, fields: { dailyLimit: -1 }, ifVersion: before.version }, "dailyLimit"],
    ["resend", { id: "none" }, "id"],
  ]) {
    expect(await api(path, body)).toMatchObject({ status: 400, json: { error: { issues: [{ field }] } } });
  }
  expect((await api("detail?scope=source&name=none")).status).toBe(404);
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
