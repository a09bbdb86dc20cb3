// The console in this process, and the traffic in others.
import { describe, expect, test } from "vitest";
import { freshDatabase, SERVERS } from "../support/databases.js";
import { arrange, startWorker } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";
import { eventually, openVerifier, stub } from "../support/verifier.js";
import { inSight, reads, visit } from "./browser.js";
import { CHROMIUM } from "./chromium.mjs";
import { manySources, start } from "./support.js";

describe.skipIf(!CHROMIUM)("for whoever is on call", { timeout: 90_000 }, () => {
  test("the first screen tells of refused calls, a vendor out of credit and a source that is down", async () => {
    const database = await freshDatabase("sqlite");
    const sources = { shop: { weights: "A:1,B:1", strategy: "ordered" }, small: { weights: "B:1", dailyLimit: 0 } };
    const { admin, vendors } = await arrange(database, { providers: { A: {}, B: {} }, sources });
    const worker = await startWorker(database.url, { vendors });
    const { page, region } = await visit((await start(admin)).url);
    await worker.call({ count: 5 });
    await reads(region("Right now"), /^Nothing is wrong right now.*5 calls.*Match 5.*0 failed/);

    await worker.call({ source: "small", count: 20 });
    await reads(
      region("Right now"),
      /^Calls are being refused.*small Refusing calls.*reached its limit.*20 of 20 failed/,
    );

    await admin.providers.set("B", { totalLimit: 0 });
    await reads(region("Providers right now"), /B id_2 Limit reached/);
    await admin.providers.set("B", { totalLimit: null });

    vendors.A.runDry();
    worker.call({ pauseMs: 50 });
    await reads(region("Providers right now"), /A id_2 Parked since.*out of credit.*B id_2 Healthy/);
    await reads(region("Sources right now"), /shop Degraded.*A: The account is out of credit/);
    await region("Sources right now").getByRole("link", { name: "shop" }).click();
    await reads(region("Where calls go").getByRole("row").nth(1), /A.*Out of credit1100\.0%0\.0%/);

    vendors.B.runDry();
    await page.goBack();
    await reads(region("Right now"), /^Calls are failing.*shop Down since.*latest calls found no provider/);
    await inSight(region("Sources right now"));
    await worker.ask("halt");
  });

  test("the units that a killed process held can be released", async () => {
    const database = await freshDatabase("sqlite");
    const { admin } = await arrange(database, { sources: { shop: { weights: "A:1", dailyLimit: 100_000 } } });
    const worker = await startWorker(database.url, { stubs: ["A"] });
    worker.call({ pauseMs: 5 });
    const { page, region, click } = await visit((await start(admin)).url);
    await eventually(async () => expect((await admin.usage.source("shop")).day.held).toBeGreaterThan(0));
    await page.getByRole("link", { name: "shop", exact: true }).click();
    await reads(region("Held and stranded units"), /shop Today[\d,]+0shop/);
    await worker.kill();
    // As if its five minutes of silence had passed.
    await database.sql("UPDATE verimux_holder SET seen_at = seen_at - 600000");
    await page.reload();
    await reads(page.locator(".meter").first(), /\d stranded/);
    await click("Release");
    await region("Held and stranded units").waitFor({ state: "detached" });
    expect((await admin.sources.history("shop"))[0]).toMatchObject({ action: "release", by: "console" });
  });

  test.for(SERVERS.slice(0, 1))("when %s stops answering, that stays in sight with the figures' age", async (kind) => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    const verifier = await openVerifier(proxy, { providers: { A: stub(), B: stub() }, jobs: false });
    await verifier.sources.setMany(manySources(20));
    const { page, row } = await visit((await start(verifier)).url);
    await row("app-00019").scrollIntoViewIfNeeded();
    proxy.blackHole();
    await reads(page.getByRole("alert"), /The database cannot be reached.*Last updated \d+ seconds ago/);
    await inSight(page.getByRole("alert"));
    await proxy.heal();
    proxy.deliver();
    await page.getByRole("alert").waitFor({ state: "detached" });
  });
});
