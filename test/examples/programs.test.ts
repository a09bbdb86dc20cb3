import { once } from "node:events";
import { createAdmin } from "verimux";
import { startAlibaba, startTencent } from "verimux/testing";
import { expect, it, onTestFinished } from "vitest";
import { freshDatabase, temporaryFolder } from "../support/databases.js";
import { runExample, startExample } from "../support/examples.js";
import { PERSON } from "../support/verifier.js";

it("the demo shows the split, the failover, the alert and the refusal, also a second time", async () => {
  const cwd = temporaryFolder();
  for (const _ of ["first", "second"]) {
    const output = await runExample("demo", { cwd });
    const rows = output.split("\n").filter((line) => /\d+\/1000/.test(line));
    const cells = rows.map((row) =>
      row
        .split("│")
        .slice(2, -1)
        .map((cell) => Number.parseInt(cell, 10)),
    );
    const any = expect.any(Number);
    expect(cells).toEqual([
      [600, any, any, 0, 0, 600],
      [250, any, any, 0, 0, 850],
      [100, 100, 0, 0, 0, 950],
      [100, 50, 0, 50, 0, 1000],
    ]);
    expect(cells[0][2]).toBeGreaterThan(cells[0][1]);
    expect(output).toMatch(/simulated.*Alert: .*800 of 1000.*QUOTA_EXCEEDED.*main.js console/s);
  }
}, 90_000);

it("the example for real keys takes them from the environment", async () => {
  const [tencent, alibaba] = await Promise.all([startTencent(), startAlibaba()]);
  onTestFinished(() => Promise.all([tencent.close(), alibaba.close()]));
  tencent.fail(500);
  const env = {
    TENCENT_SECRET_ID: tencent.options.secretId,
    TENCENT_SECRET_KEY: tencent.options.secretKey,
    TENCENT_ENDPOINT: tencent.url,
    ALIBABA_ACCESS_KEY_ID: alibaba.options.accessKeyId,
    ALIBABA_ACCESS_KEY_SECRET: alibaba.options.accessKeySecret,
    ALIBABA_ENDPOINT: alibaba.url,
  };
  expect(await runExample("real-vendors", { env, args: [PERSON.name, PERSON.idNumber] })).toBe("match, by alibaba\n");
  await expect(runExample("real-vendors")).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining(".env.example"),
  });
});

it("the gateway example answers a source that has a key, and stops cleanly", async () => {
  const database = await freshDatabase();
  const { child, url } = await startExample("gateway", { VERIMUX_DATABASE_URL: database.url });
  const admin = await createAdmin({ database: database.url });
  onTestFinished(() => admin.close());
  const { key } = await admin.keys.create("signup");
  const answer = async (body) => {
    const headers = { authorization: `Bearer ${key}`, "content-type": "application/json" };
    const response = await fetch(`${url}/v1/verify`, { method: "POST", headers, body: JSON.stringify(body) });
    const { outcome, code } = await response.json();
    return `${response.status} ${outcome ?? code}`;
  };
  expect(await answer({ product: "id_2", ...PERSON })).toBe("200 match");
  expect(await answer({ product: "id_2", ...PERSON, name: "李四" })).toBe("200 mismatch");
  expect(await answer({ product: "id_2", ...PERSON, idNumber: "1" })).toBe("400 INVALID_INPUT");
  child.kill("SIGTERM");
  expect(await once(child, "exit")).toEqual([0, null]);
});

it("the SMS router fails over from a refusal, and never sends twice after a timeout", async () => {
  expect((await runExample("sms-failover")).trim().split("\n")).toEqual([
    "The name and the mobile: match",
    "Tencent answers: sent by tencent (tencent ok); messages out: 1",
    "Tencent refuses: sent by alibaba (tencent unsupported, alibaba ok); messages out: 1",
    "Tencent hangs: ALL_FAILED (tencent timeout); messages out: 1",
  ]);
});

it("Prometheus can scrape calls, latency and quota", async () => {
  const { url } = await startExample("prometheus");
  const text = await (await fetch(url)).text();
  expect(text).toMatch(/^verimux_calls_total\{source="signup",result="ok".*\} [1-9]/m);
  expect(text).toMatch(/^verimux_attempt_duration\w*_bucket\{provider="tencent"/m);
  expect(text).toMatch(/^verimux_quota_limit\{scope="source",name="signup",period="day".*\} 100000/m);
});
