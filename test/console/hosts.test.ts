// The console inside other servers, with their logins.
import { getRequestListener } from "@hono/node-server";
import express from "express";
import { createConsole } from "verimux/console";
import { describe, expect, test } from "vitest";
import { setUp } from "../support/verifier.js";
import { inSight, visit } from "./browser.js";
import { CHROMIUM } from "./chromium.mjs";
import { serve, setUpConsole, start, TOKEN } from "./support.js";

/** Express, where `login.user` is whoever is signed in. `whenOut` is its own answer to anybody else, if it has one. */
async function inExpress(user, whenOut = (_response, next) => next()) {
  const { verifier } = await setUp("sqlite", { jobs: false });
  const login = { user };
  const app = express().use(express.json());
  app.get("/login", (_request, response) => response.send("<h1>Sign in</h1>"));
  app.use((request, response, next) => {
    request.user = login.user;
    return login.user ? next() : whenOut(response, next);
  });
  const authorize = ({ method }, { user }) => user && (method === "GET" || user.operator) && user.name;
  app.use("/ops/verimux", createConsole(verifier, { authorize }));
  return { verifier, login, ...(await visit(`${await serve(app)}/ops/verimux`)) };
}

const OPERATOR = { name: "li", operator: true };

describe.skipIf(!CHROMIUM)("in Chromium", { timeout: 60_000 }, () => {
  test("in Express, a viewer is told so before any typing, and can still look calls up", async () => {
    const { page, button, tab, click, see } = await inExpress({ name: "wang" });
    await see("You may look, but");
    expect(await button("Edit shop").isDisabled()).toBe(true);
    expect(await page.getByRole("switch", { name: "shop is open" }).isDisabled()).toBe(true);
    await tab("Calls");
    await page.getByLabel("Request ID").fill("none");
    await click("Search");
    await see("No call matches.");
  });

  test.for([
    ["authorize refuses", undefined],
    ["the host redirects to its login page", (response) => response.redirect("/login")],
    ["the host answers 401", (response) => response.status(401).json({ error: "expired" })],
  ])("in Express, when %s, it says that the login has ended, and keeps the form", async ([, whenOut]) => {
    const { verifier, login, page, click, field, see } = await inExpress(OPERATOR, whenOut);
    await click("Edit shop");
    await field("Daily limit").fill("7");
    login.user = undefined;
    await click("Save");
    await inSight(page.getByRole("dialog").getByText("Your login has ended").first());
    login.user = OPERATOR;
    await click("Save");
    await see("Saved shop.");
    expect((await verifier.sources.history("shop"))[0]).toMatchObject({ by: "li", after: { dailyLimit: 7 } });
  });

  test("after a restart with a new token, the form is kept while the token is asked for", async () => {
    const { url, verifier, close } = await setUpConsole();
    const { page, click, field, see } = await visit(url);
    await click("Edit shop");
    await field("Daily limit").fill("7");
    await close();
    await start(verifier, { port: Number(new URL(url).port), token: `new-${TOKEN}` });
    await page.getByLabel("Token").fill(`new-${TOKEN}`);
    await click("Open the console");
    await click("Save");
    await see("Saved shop.");
  });

  test.for([
    ["takes a final slash off, as Next.js does", (path) => path.replace(/\/$/, "")],
    ["adds one, as its trailingSlash does", (path) => (/\/$|\.\w+$/.test(path) ? path : `${path}/`)],
  ])("it opens in a route handler whose server %s", async ([, canonical]) => {
    const { verifier } = await setUp("sqlite", { jobs: false });
    const handler = createConsole(verifier, { basePath: "/ops/verimux", token: TOKEN });
    function route(request) {
      const url = new URL(request.url);
      url.pathname = canonical(url.pathname);
      return url.href === request.url ? handler.fetch(request) : Response.redirect(url, 308);
    }
    const origin = await serve(getRequestListener(route, { overrideGlobalObjects: false }));
    const { row, see } = await visit(`${origin}/ops/verimux/#token=${TOKEN}`);
    await row("shop").getByRole("switch").click();
    await see("Closed shop.");
  });
});
