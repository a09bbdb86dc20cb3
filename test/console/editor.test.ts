import { describe, expect, test } from "vitest";
import { eventually } from "../support/verifier.js";
import { inSight, reads, visit } from "./browser.js";
import { CHROMIUM } from "./chromium.mjs";
import { setUpConsole } from "./support.js";

/** Keeps the replies of a route back until the result is called. */
async function delay(page, path) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route(`**/api/${path}`, async (route) => {
    const response = await route.fetch();
    await released;
    await route.fulfill({ response });
  });
  return release;
}

const loseReply = (page, path) =>
  page.route(`**/api/${path}`, (route) => route.fetch().then(() => route.abort()), { times: 1 });

const updates = async (verifier) =>
  (await verifier.sources.history("shop")).filter(({ action }) => action === "update");

describe.skipIf(!CHROMIUM)("the editor", { timeout: 60_000 }, () => {
  test("in Chinese, all mistakes come at once beside their fields, and full-width text is read", async () => {
    const { url, verifier } = await setUpConsole();
    const { page, click, field, see } = await visit(url, { locale: "zh-CN" });
    await click("新建来源");
    await page.getByText("更多设置").click();
    const wrong = { 名称: "shop", 权重: "A:x", 备用: "Z:1", 每日限额: "很多", 邮箱: "无", 单人限次: "五次" };
    for (const [name, text] of Object.entries(wrong)) await field(name).fill(text);
    await reads(page.locator(".preview"), /权重须是不小于 0 的数/);
    await click("保存");
    await see("请更正标出的内容");
    expect(await page.locator(".field .error").allTextContents()).toEqual(
      [/已存在/, /权重须是/, /没有名为 "Z" 的供应商/, /整数/, /邮箱地址/, /无法识别/].map((text) =>
        expect.stringMatching(text),
      ),
    );
    await click("取消");

    await click("编辑 A");
    const typed = { 单价: "０。２５", 手机号: "１３８００１３８０００", 邮箱: "li＠example。com" };
    for (const [name, text] of Object.entries(typed)) await field(name).fill(text);
    await click("保存");
    await see("已保存 A。");
    expect(await verifier.providers.get("A")).toMatchObject({
      unitPrice: "0.25",
      contactMobile: "13800138000",
      contactEmail: "li@example.com",
    });
  });

  test("a double click is one change, and a slow save is busy and loses nothing typed", async () => {
    const { url, verifier } = await setUpConsole();
    const { page, row, button, click, field, see } = await visit(url);
    await row("shop").getByRole("switch").dblclick({ delay: 120 });
    await see("Closed shop.");

    const release = await delay(page, "save");
    await click("Edit shop");
    await field("Daily limit").fill("100");
    await click("Save");
    expect(await button("Saving…").getAttribute("aria-busy")).toBe("true");
    await field("Contact").fill("Li");
    release();
    await see("What you typed meanwhile is not saved yet.");
    await click("Save");
    await see("Saved shop.");
    expect(await verifier.sources.get("shop")).toMatchObject({ open: false, dailyLimit: 100, contactName: "Li" });
    expect(await updates(verifier)).toHaveLength(3);
  });

  test("when a reply is lost, it recognises its own change", async () => {
    const { url, verifier } = await setUpConsole();
    const { page, click, field, see } = await visit(url);
    await loseReply(page, "save");
    await click("New source");
    await field("Name").fill("app");
    await field("Weights").fill("A:1");
    await click("Save");
    await see("Saved app.");

    // This time the row cannot be read either, and the form is changed before the next try.
    await click("Edit shop");
    await field("Daily limit").fill("1,000");
    await loseReply(page, "save");
    await loseReply(page, "row?*");
    await click("Save");
    await see("It is not known whether this was saved.");
    await field("Daily limit").fill("2000");
    await click("Save");
    await see("Saved shop.");
    expect((await updates(verifier)).map(({ after }) => after.dailyLimit)).toEqual([2000, 1000]);

    await loseReply(page, "remove");
    await click("Edit app");
    await click("Remove");
    await see("Removed app.");
  });

  test("on a phone, a clash in a folded field is brought into view", async () => {
    const { url, verifier } = await setUpConsole();
    const { page, button, click, field, see } = await visit(url, { viewport: { width: 360, height: 740 } });
    await click("Edit shop");
    await page.getByText("More settings").click();
    await field("Limit for one person").fill("5/day");
    await page.getByText("More settings").click();
    await field("Weights").focus();
    await verifier.sources.set("shop", { personLimit: "9/day" });
    await click("Save");
    await inSight(button("Theirs: 9/day"));
    await inSight(page.getByRole("dialog").getByRole("alert"));
    await click("Mine: 5/day");
    await click("Save");
    await see("Saved shop.");
  });

  test("offers, shadows and gateway keys are seen and edited", async () => {
    const { url, verifier, verify } = await setUpConsole({ source: { weights: "A:1", shadow: "B:100" } });
    await verify();
    await eventually(async () => expect(await verifier.calls.agreement()).toHaveLength(1));
    const { page, region, row, click, field, see } = await visit(url);
    await reads(region("How well providers agree"), /ABid_210100\.0%/);
    await reads(region("Providers").getByRole("row").nth(1), /No price/);
    await region("Providers").getByRole("link", { name: "A", exact: true }).click();
    await click("New offer");
    await field("Product").fill("mobile_3");
    await field("Price of a call").fill("0.9");
    await field("Daily limit").fill("50");
    await click("Save");
    await reads(region("Products and offers"), /id_2.*No price.*mobile_3.*0 \/ 50.*0\.90/);
    await page.getByRole("switch", { name: "A:mobile_3 is open" }).click();
    await reads(row("A:mobile_3").first(), /Changed.*Open: yes → no/);
    expect(await verifier.offers.get("A", "mobile_3")).toMatchObject({ unitPrice: "0.9", open: false });

    await page.goto(new URL("#/source?name=shop", url).href);
    await reads(page.locator(".settings"), /Shadow B:100/);
    await page.getByLabel("Label").fill("billing");
    await click("New key");
    await reads(page.locator(".key"), /\S{30}/);
    expect(await verifier.keys.list()).toMatchObject([{ source: "shop", label: "billing" }]);
    await click("Revoke billing");
    await see("No keys.");
    expect(await page.locator(".key").count()).toBe(0);
  });
});
