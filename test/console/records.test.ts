import { readFile } from "node:fs/promises";
import { ProviderError } from "verimux";
import { describe, expect, test } from "vitest";
import { PERSON } from "../support/verifier.js";
import { reads, visit } from "./browser.js";
import { CHROMIUM } from "./chromium.mjs";
import { setUpConsole } from "./support.js";

describe.skipIf(!CHROMIUM)("the records", { timeout: 60_000 }, () => {
  test("support finds a call by subject or request id, and no address holds the subject", async () => {
    const source = { strategy: "ordered" };
    const { url, verify, A, B } = await setUpConsole({ source, secret: "a secret that is long enough" });
    const first = await verify({ subject: "user-1" });
    A.answer = () => Promise.reject(new ProviderError("unavailable"));
    B.answer = () => ({ outcome: "mismatch" });
    const second = await verify({ subject: "用户 42&x" });
    const { page, tab, click, see } = await visit(url);
    const addresses = [];
    page.on("request", (request) => addresses.push(request.url()));
    const found = page.locator("tbody");
    await tab("Calls");
    await reads(found, new RegExp(`${second.requestId}.*${first.requestId}`));
    await page.getByLabel("Subject").fill("用户 42&x");
    await click("Search");
    await page.getByText(first.requestId).waitFor({ state: "detached" });
    await reads(found, /Mismatch.*A unavailable.*may be billed.*B answered/);
    await page.getByLabel("Subject").fill("");
    await page.getByLabel("Request ID").fill(` ${first.requestId} `);
    await click("Search");
    await see(first.requestId);
    expect(await found.getByRole("row").count()).toBe(1);
    await page.getByLabel("Outcome").selectOption("Mismatch");
    await see("No call matches.");
    await page.getByLabel("Outcome").selectOption("Match");
    await see(first.requestId);
    await page.getByLabel("Provider").fill("B");
    await page.keyboard.press("Enter");
    await see("No call matches.");
    expect(decodeURIComponent([...addresses, page.url()].join())).not.toContain("用户");
  });

  test("a search by subject with no secret, and a range that runs backwards, are refused in the page's language", async () => {
    const { page, tab, click, see } = await visit((await setUpConsole()).url, { locale: "zh-CN" });
    await tab("调用记录");
    await page.getByLabel("用户标识").fill("user-1");
    await click("查询");
    await see("需要先设置 secret");
    await tab("费用");
    await page.getByLabel("结束").fill("2020-01-01");
    await see("不能晚于结束日期 2020-01-01");
  });

  test("finance sees a month or a range against budgets, and downloads it", async () => {
    let now = Date.parse("2026-02-27T04:00:00Z");
    const { url, verifier, verify } = await setUpConsole({ source: { weights: "A:1" }, now: () => now });
    await verifier.providers.set("A", { unitPrice: "0.25", monthlyBudget: "10" });
    await verifier.offers.set("A", "mobile_3", { unitPrice: "0.9" });
    await verifier.sources.set("支付", { weights: "A:1", monthlyBudget: "1" });
    await verify();
    now += 5 * 86_400_000;
    await verify();
    await verifier.verify({ source: "支付", ...PERSON, mobile: "13800138000" });
    const { page, region, tab, click } = await visit(url);
    await page.clock.setFixedTime(now);
    await tab("Costs");
    await reads(region("By provider"), /A 1\.15 \/ 10\.00/);
    await reads(region("By product"), /mobile_3.*0\.90.*id_2.*0\.25.*Total.*1\.15/);
    await reads(region("By source"), /支付 0\.90 \/ 1\.00/);
    await page.getByLabel("Month").selectOption("February 2026");
    await reads(region("By provider"), /A 0\.25 \/ 10\.00/);
    await page.getByLabel("To", { exact: true }).fill("2026-03-15");
    await reads(region("By provider"), /Total.*1\.40/);

    const [download] = await Promise.all([page.waitForEvent("download"), click("Download CSV")]);
    expect(download.suggestedFilename()).toBe("verimux-costs-2026-02-01-2026-03-15.csv");
    expect((await readFile(await download.path(), "utf8")).split("\r\n")).toEqual([
      "\ufeffFrom,To,Provider,Product,Source,Attempts,Billed,Cost,Maybe billed,Possible further cost,With no price",
      "2026-02-01,2026-03-15,A,mobile_3,支付,1,1,0.9,0,0,0",
      "2026-02-01,2026-03-15,A,id_2,shop,2,2,0.5,0,0,0",
      "",
    ]);
  });
});
