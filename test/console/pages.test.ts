import { ChannelError } from "verimux";
import { createConsole } from "verimux/console";
import { describe, expect, test } from "vitest";
import { eventually, inbox, PERSON } from "../support/verifier.js";
import { reads, visit } from "./browser.js";
import { CHROMIUM } from "./chromium.mjs";
import { manySources, serve, setUpConsole, TOKEN } from "./support.js";

describe.skipIf(!CHROMIUM)("in Chromium", { timeout: 60_000 }, () => {
  test("the overview shows use, shares, cost and charts, and the token leaves the address", async () => {
    const source = { weights: "A:1,B:3", strategy: "smooth", dailyLimit: 10 };
    const { url, verifier, verify } = await setUpConsole({ source });
    await verifier.providers.set("B", { unitPrice: "0.25" });
    for (let count = 0; count < 8; count++) await verify();
    await verifier.sources.set("shop", { weights: "A:1,B:1" });
    const { page, row, click, see } = await visit(url);
    await reads(row("shop"), /Near limit.*8 \/ 10.*A 50% → 25%.*B 50% → 75%.*1\.50/);
    await reads(row("B"), /75\.0%/);
    expect(page.url()).not.toContain(TOKEN);
    await page.locator("canvas").nth(3).waitFor();
    await page
      .locator(".u-over")
      .first()
      .hover({ position: { x: 1, y: 20 } });
    await page.locator(".tip").waitFor();
    await click("The charts as a table");
    await page.getByRole("columnheader", { name: "Day", exact: true }).waitFor();
    await page.reload();
    await row("shop").getByRole("link").click();
    await reads(row("A"), /50\.0%50\.0%25\.0%/);
    await see("Daily limit: 8 of 10 used");
  });

  test("by keyboard alone: close, open, and edit with a live preview", async () => {
    const { url, verifier, verify } = await setUpConsole();
    const { page, button, field, see } = await visit(url);
    const focused = (locator) => locator.evaluate((element) => element === document.activeElement);
    const toggle = page.getByRole("switch", { name: "shop is open" });
    for (let presses = 0; !(await focused(toggle)); presses++) {
      expect(presses).toBeLessThan(40);
      await page.keyboard.press("Tab");
    }
    await page.keyboard.press("Space");
    await page.getByRole("switch", { checked: false }).waitFor();
    await expect(verify()).rejects.toMatchObject({ code: "SOURCE_CLOSED" });
    await page.keyboard.press("Space");
    await see("Opened shop.");

    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await field("Weights").waitFor();
    await page.keyboard.press("ControlOrMeta+A");
    await page.keyboard.type("A:30,B:");
    await reads(page.locator(".preview"), /the weight is missing/);
    await page.keyboard.type("90");
    await reads(page.locator(".preview"), /A.*50\.0% → 25\.0%.*B.*50\.0% → 75\.0%/);
    await page.keyboard.press("Enter");
    await see("Saved shop.");
    expect(await verifier.sources.get("shop")).toMatchObject({ weights: "A:30,B:90", open: true });
    expect(await focused(button("Edit shop"))).toBe(true);
    await page.keyboard.press("Enter");
    await field("Weights").press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });
  });

  test("creating a row: mistakes are shown at their field, and a typo never lifts a limit", async () => {
    const { url, verifier } = await setUpConsole();
    await verifier.providers.set("B", { open: false });
    const { page, click, field, see } = await visit(url);
    await click("New source");
    await field("Name").fill("shop");
    await click("Add A");
    await click("Add B");
    await reads(page.locator(".preview"), /A.*100\.0%.*B.*Closed.*0\.0%/);
    await field("Daily limit").fill("1o0");
    await click("Save");
    await see("must be a whole number");
    await field("Daily limit").fill("10,000");
    await field("Email").fill("nobody");
    await click("Save");
    await reads(page.locator("#field-contactEmail-note"), /must be one email address/);
    await see("That name is taken.");
    await field("Email").fill("");
    await field("Name").fill("app");
    await click("Save");
    await see("Saved app.");
    expect(await verifier.sources.get("app")).toMatchObject({ weights: "A:10,B:10", dailyLimit: 10_000 });
    expect(await verifier.sources.get("shop")).toMatchObject({ weights: "A:1,B:1", dailyLimit: null });
  });

  test("two people editing one row lose nothing", async () => {
    const { url, verifier } = await setUpConsole();
    const [one, two] = [await visit(url), await visit(url)];
    for (const [{ click, field }, limit] of [
      [one, "100"],
      [two, "200"],
    ]) {
      await click("Edit shop");
      await field("Daily limit").fill(limit);
    }
    await one.field("Weights").fill("A:9,B:1");
    await two.field("Contact").fill("Li");
    await one.click("Save");
    await one.see("Saved shop.");
    await two.click("Save");
    await two.see("somebody changed this row");
    await two.click("Save");
    await two.button("Theirs: 100").waitFor();
    expect(await verifier.sources.get("shop")).toMatchObject({ dailyLimit: 100, contactName: null });
    await two.click("Mine: 200");
    await two.click("Save");
    await two.see("Saved shop.");
    expect(await verifier.sources.get("shop")).toMatchObject({
      weights: "A:9,B:1",
      dailyLimit: 200,
      contactName: "Li",
    });
  });

  test("revert takes back one change and no later one, and brings back a removed row", async () => {
    const { url, verifier } = await setUpConsole();
    await verifier.sources.set("shop", { weights: "A:5" }, { by: "night shift" });
    await verifier.sources.set("shop", { dailyLimit: 7 });
    const { page, tab, click, see } = await visit(url);
    const revert = (hasText) => page.getByRole("row").filter({ hasText }).getByRole("button").click();
    const wanted = { weights: "A:1,B:1", dailyLimit: 7 };
    await tab("History");
    await revert("night shift");
    await click("Save");
    await see("Saved shop.");
    expect(await verifier.sources.get("shop")).toMatchObject(wanted);

    await tab("Overview");
    await click("Edit shop");
    await click("Remove");
    await see("No sources yet.");
    await tab("History");
    await revert("Removed");
    await click("Save");
    await eventually(async () => expect(await verifier.sources.get("shop")).toMatchObject(wanted));

    await verifier.sources.set("shop", { contactName: "Li" }, { by: "day shift" });
    await verifier.sources.remove("shop");
    await page.reload();
    await revert("day shift");
    await click("Save");
    await eventually(async () =>
      expect(await verifier.sources.get("shop")).toMatchObject({ ...wanted, contactName: null }),
    );
  });

  test("a row made invalid by SQL is shown as such, and saving repairs it", async () => {
    const { url, verifier, sql } = await setUpConsole();
    await sql("UPDATE verimux_source SET weights = 'A:lots'");
    const { row, tab, click, field, see } = await visit(url);
    await reads(row("shop"), /Invalid.*Weights: "A:lots"/);
    await click("Edit shop");
    expect(await field("Weights").inputValue()).toBe("A:1,B:1");
    await click("Save");
    await see("Saved shop.");
    expect((await verifier.sources.get("shop")).issues).toEqual([]);
    await tab("History");
    await reads(row("shop").filter({ hasText: "Invalid" }), /A:1,B:1 → A:lots.*sql/);
  });

  test("a failed alert can be sent again; nodes and jobs are listed", async () => {
    const received = inbox();
    const ops = { send: () => Promise.reject(new ChannelError("refused", { permanent: true })) };
    const { url, verifier, verify } = await setUpConsole({
      channels: { ops },
      source: { dailyLimit: 1, warnThreshold: null },
      jobs: true,
    });
    verifier.jobs.define("reconcile", { cron: "0 3 * * *" }, () => {});
    verifier.jobs.define("sweep", { everyMs: 3_600_000 }, () => {});
    await verify();
    await eventually(async () => expect((await verifier.alerts.list())[0].deliveries[0].state).toBe("failed"));
    const { page, tab, row, click, see } = await visit(url);
    await tab("Alerts");
    await reads(row("shop"), /Limit reached.*ops Failed/);
    ops.send = received.send;
    await click("Resend to ops");
    await reads(row("shop"), /ops Delivered/);
    expect(received.alerts).toMatchObject([{ type: "exhausted" }]);
    await page.getByLabel("Type").selectOption("Provider down");
    await see("No alerts.");
    await page.getByLabel("Type").selectOption("Limit reached");
    await row("shop").waitFor();
    await page.getByLabel("Row name").fill("other");
    await see("No alerts.");
    await tab("Nodes and jobs");
    await reads(page.getByRole("region", { name: "Nodes" }), new RegExp(`\\(${process.pid}\\) Controller`));
    await reads(page.getByRole("region", { name: "Jobs" }), /reconcile.*0 3 \* \* \*.*sweep.*every hour/);
    await click("中文");
    await see("每小时");
  });

  test("row text stays text, and in Chinese on a phone no page is wider than the screen", async () => {
    const { url, verifier } = await setUpConsole();
    const name = `<img src=x onerror=alert(1)>/../?a&b#${"w".repeat(24)}`;
    await verifier.sources.set(name, { weights: "A:1", dailyLimit: 1, contactName: "<b>王工</b>" }, { by: "<hr>" });
    await verifier.verify({ source: name, ...PERSON });
    const { page, tab, click, see } = await visit(url, { locale: "zh-CN", viewport: { width: 360, height: 740 } });
    async function check(text) {
      await see(text);
      expect(await page.locator("main img, dialog img, hr").count()).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    }
    await check("<b>王工</b>");
    await page.getByRole("link", { name }).click();
    await check("调用将被拒绝：已达限额。");
    await click(`编辑 ${name}`);
    await check("保存后的占比");
    await click("取消");
    await tab("变更历史");
    await check("<hr>");
    await tab("告警");
    await check("每日限额：已用 1，限额 1");
    await tab("调用记录");
    await check("已计费");
    await tab("费用");
    await check("未设单价");
    await tab("告警");
    await click("English");
    await page.reload();
    await check("Daily limit: 1 of 1 used");
    expect(await page.locator("html").getAttribute("lang")).toBe("en");
  });

  test("1,000 sources are paged and searched, and their history is paged", async () => {
    const { url, verifier } = await setUpConsole();
    await verifier.sources.setMany(manySources(1000));
    const { page, tab, click, row, see } = await visit(url);
    await see("Page 1 of 51");
    await click("Next");
    await row("app-00020").waitFor();
    await page.getByRole("searchbox").fill("00777");
    await row("app-00777").waitFor();
    // Letters that come just as an earlier search is applied.
    await page.getByRole("searchbox").fill("");
    await page.getByRole("searchbox").pressSequentially("app-00123", { delay: 205 });
    await row("app-00123").waitFor();
    expect(await page.getByRole("searchbox").inputValue()).toBe("app-00123");
    await page.getByRole("searchbox").fill("nothing");
    await see("No source matches.");
    await tab("History");
    await click("Older");
    await row("app-00949").waitFor();
    await click("Newest");
    await row("app-00999").waitFor();
  });

  test("says when the token is wrong, the database is away or the server is gone", async () => {
    const { base, sql, close } = await setUpConsole();
    const { page, click, row, see } = await visit(`${base}#token=错的`);
    await see("That token is wrong.");
    await page.getByLabel("Token").fill(TOKEN);
    await click("Open the console");
    await see("No calls in this period.");
    await sql("ALTER TABLE verimux_summary RENAME TO away");
    await click("7 days");
    await see("The database cannot be reached. What is shown may be out of date.");
    await sql("ALTER TABLE away RENAME TO verimux_summary");
    await click("Try again");
    await page.getByRole("alert").waitFor({ state: "detached" });
    await close();
    await row("shop").getByRole("switch").click();
    await see("The console's server does not answer.");
  });

  test("under a path of the host's server, with its cookie, which another origin's page cannot use", async () => {
    const { verifier } = await setUpConsole();
    const authorize = (request) => request.headers.get("cookie") === "user=li" && "li";
    const handler = createConsole(verifier, { basePath: "/ops/verimux", authorize });
    const other = await serve((_request, response) => response.end("another site"));
    const origin = await serve((request, response) => {
      // A host that is careless with CORS.
      response.setHeader("access-control-allow-origin", other).setHeader("access-control-allow-credentials", "true");
      response.setHeader("access-control-allow-headers", "content-type");
      if (request.method === "OPTIONS") response.end();
      else if (request.url === "/login")
        response.writeHead(302, { "set-cookie": "user=li", location: "/ops/verimux" }).end();
      else handler(request, response);
    });
    const { page, row, see } = await visit(`${origin}/login`);
    await row("shop").getByRole("switch").click();
    await see("Closed shop.");
    page.removeAllListeners("request");
    await page.goto(other);
    const refusal = await page.evaluate(async (url) => {
      const body = JSON.stringify({ scope: "source", name: "shop", open: true });
      const headers = { "content-type": "application/json" };
      return (await fetch(url, { method: "POST", credentials: "include", headers, body })).json();
    }, `${origin}/ops/verimux/api/open`);
    expect(refusal.error.code).toBe("CROSS_SITE");
    expect((await verifier.sources.history("shop"))[0]).toMatchObject({ by: "li", after: { open: false } });
  });
});
