import { dingtalk } from "verimux";
import { expect, it } from "vitest";
import { dingtalkServer, SECRET } from "../../support/channel-servers.js";
import { freshDatabase } from "../../support/databases.js";
import { openVerifier, PERSON, stub } from "../../support/verifier.js";

it("tells a DingTalk group of 200 sources that cross together in two verifiers, once each and at its pace", async () => {
  const robot = await dingtalkServer();
  const database = await freshDatabase();
  const open = () =>
    openVerifier(database, {
      providers: { A: stub() },
      channels: { ops: dingtalk({ url: robot.url, secret: SECRET }) },
    });
  const verifiers = [await open()];

  const names = Array.from({ length: 200 }, (_, index) => `source-${index}`);
  const row = { weights: "A:1", dailyLimit: 10, warnThreshold: 10, contactMobile: "13800000000" };
  for (const name of names) await verifiers[0].sources.set(name, row);
  verifiers.push(await open());
  await Promise.all(names.flatMap((source) => verifiers.map((verifier) => verifier.verify({ source, ...PERSON }))));

  const told = () => robot.messages.flatMap(({ json }) => json.text.content.match(/source-\d+/g));
  await expect.poll(() => new Set(told()).size, { timeout: 50_000 }).toBe(200);
  await Promise.all(verifiers.map((verifier) => verifier.close()));

  expect(told().sort()).toEqual(names.sort());
  expect(robot.refusals).toEqual([]);
  expect(robot.messages.length).toBeGreaterThan(1);
  for (const [index, { now, json }] of robot.messages.entries()) {
    expect(json.at.atMobiles).toEqual(["13800000000"]);
    // Any closer, and a longer backlog would pass 20 a minute.
    if (index > 0) expect(now - robot.messages[index - 1].now).toBeGreaterThan(3000);
  }
}, 90_000);
