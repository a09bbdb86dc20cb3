import { setTimeout as sleep } from "node:timers/promises";
import { createAdmin } from "verimux";
import { describe, expect, onTestFinished, test } from "vitest";
import { DATABASES, describeServers } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure, openVerifier, PERSON, recordingLogger, setUp, stub } from "../support/verifier.js";

async function openAdmin({ url }) {
  const admin = await createAdmin({ database: url, logger: recordingLogger() });
  onTestFinished(() => admin.close());
  return admin;
}

describe.each(DATABASES)("%s", (kind) => {
  test("a key is shown once, stored hashed, and revoked alone", async () => {
    const { verifier, database } = await setUp(kind, { jobs: false });
    const { keys } = verifier;
    await verifier.sources.set("银行", { weights: "A:1" });
    const { key, ...known } = await keys.create("shop", { label: "后台 🙂" });
    const [second, third] = [await keys.create("shop"), await keys.create("银行")];
    expect(known).toEqual({ id: key.split("_")[1], source: "shop", label: "后台 🙂", createdAt: expect.any(Date) });
    expect(await keys.check(key)).toEqual(known);
    expect(await keys.check(second.key.replace(second.id, known.id))).toBeNull();
    expect(await keys.list()).toContainEqual(known);
    expect(await keys.list({ source: "银行" })).toMatchObject([{ id: third.id, label: null }]);
    const stored = JSON.stringify(
      await eventually(() => database.sql("SELECT id, source, label, hash FROM verimux_key")),
    );
    expect([stored.includes(known.id), stored.includes(key.slice(-20))]).toEqual([true, false]);

    expect([await keys.revoke(known.id), await keys.revoke(known.id)]).toEqual([true, false]);
    expect([await keys.check(key), (await keys.check(second.key)).id]).toEqual([null, second.id]);
    await verifier.sources.remove("shop");
    await verifier.sources.set("shop", { weights: "A:1" });
    expect(await keys.list()).toMatchObject([{ id: third.id }]);
    for (const name of ["nobody", "shop ", "SHOP"])
      expect((await failure(keys.create(name))).code).toBe("UNKNOWN_SOURCE");
  });

  test("another process takes a new source's key at once, and follows a revocation, by SQL too", async () => {
    const { verifier, database } = await setUp(kind, { jobs: false });
    const admin = await openAdmin(database);
    const first = await admin.keys.create("shop");
    expect(await verifier.keys.check(first.key)).not.toBeNull();
    await admin.sources.set("bank", { weights: "A:1" });
    const second = await admin.keys.create("bank");
    const { source } = await verifier.keys.check(second.key);
    expect((await verifier.verify({ source, ...PERSON })).outcome).toBe("match");

    await admin.keys.revoke(first.id);
    await eventually(async () => expect(await verifier.keys.check(first.key)).toBeNull(), 4000);
    await eventually(() => database.sql("DELETE FROM verimux_key"));
    await eventually(async () => expect(await verifier.keys.check(second.key)).toBeNull(), 4000);
  });
});

test("wrong arguments are refused, and a key given as an id is not repeated", async () => {
  const { keys } = (await setUp("sqlite", { jobs: false })).verifier;
  const { key } = await keys.create("shop");
  for (const options of [{ label: "x".repeat(101) }, { label: "a\nb" }, { lable: "a" }]) {
    expect((await failure(keys.create("shop", options))).code).toBe("INVALID_CONFIG");
  }
  expect((await failure(keys.revoke(key))).message).toBe(
    "Invalid id: is a key; its id is the 12 characters after vmx_",
  );
  expect((await failure(keys.revoke())).code).toBe("INVALID_CONFIG");
  for (const wrong of [undefined, null, 1, [key], `${key}\n`]) expect(await keys.check(wrong)).toBeNull();
  expect(await keys.list()).toHaveLength(1);
});

describeServers("on a server", (kind) => {
  test("keys are read only from the first check on, which is tried again if the database is away", async () => {
    const { verifier: direct, database } = await setUp(kind, { jobs: false });
    const { key } = await direct.keys.create("shop");
    const proxy = await startProxy(database.url);
    let statements = 0;
    void proxy.trap((request) => void (request.includes("verimux_key") && statements++), "request lost");
    const verifier = await openVerifier(proxy, { providers: { A: stub() }, jobs: false });
    await verifier.verify({ source: "shop", ...PERSON });
    await sleep(1200);
    expect(statements).toBe(0);

    proxy.refuse();
    expect((await failure(verifier.keys.check(key))).code).toBe("STORE_UNAVAILABLE");
    await proxy.heal();
    await eventually(async () => expect(await verifier.keys.check(key)).not.toBeNull());
    for (let index = 0; index < 1000; index++) {
      await verifier.keys.check(index % 2 ? key : `vmx_${String(index).padStart(12, "0")}_${"0".repeat(48)}`);
    }
    expect(statements).toBeGreaterThan(0);
    expect(statements).toBeLessThan(50);
  });
});
