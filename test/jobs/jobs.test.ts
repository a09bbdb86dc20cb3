import { execFile } from "node:child_process";
import { once } from "node:events";
import { inspect, promisify } from "node:util";
import { describe, expect, it } from "vitest";
import { describeSchedule, every, parseSchedule } from "../../src/jobs/schedule.js";
import { DATABASES, describeServers, freshDatabase } from "../support/databases.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure, openVerifier, PERSON, setUp } from "../support/verifier.js";

const QUICK = { jobLeaseMs: 1000 };
const OFTEN = { everyMs: 50 };
const node = (database, options) => openVerifier(database, { providers: {}, ...QUICK, ...options });
const jobOf = async (verifier, name) => (await verifier.jobs.status()).jobs.find((job) => job.name === name);

describe.each(DATABASES)("jobs on %s", (kind) => {
  it("go only to nodes that define and take them, and keep a handler's text out of rows and logs", async () => {
    const { database, verifier: first, logger } = await setUp(kind, QUICK);
    const [second, idle] = [await node(database), await node(database, { jobs: false })];
    const ran = new Set();
    let throws = 0;
    first.jobs.define("报表 'x'", OFTEN, () => {
      throws++;
      throw Object.assign(new TypeError(`no row for ${PERSON.idNumber}`), { code: "E_ROW" });
    });
    second.jobs.define("cron", { cron: "* * * * * *", timeZone: "Asia/Kolkata" }, ({ dueAt }) =>
      ran.add(`cron at ${dueAt.getMilliseconds()}`),
    );
    for (const name of ["cron", "untaken"]) idle.jobs.define(name, OFTEN, () => ran.add("idle"));

    const status = await eventually(async () => {
      const status = await idle.jobs.status();
      expect(throws).toBeGreaterThan(2);
      expect([...ran]).toEqual(["cron at 0"]);
      return status;
    });
    expect(status.nodes.map(({ jobs }) => jobs).sort()).toEqual([["cron"], ["报表 'x'"]]);
    expect(status.jobs).toMatchObject([
      { name: "cron", schedule: "* * * * * * (Asia/Kolkata)", lastError: null },
      { name: "untaken", owner: null, running: false, lastRunAt: null },
      { schedule: "every 50 ms", lastError: expect.stringMatching(/^the handler threw TypeError \(E_ROW\) at .*test/) },
    ]);
    expect(logger.lines.filter(({ fields }) => fields.job)).toHaveLength(1);
    const everything = [logger.lines, await database.sql("SELECT * FROM verimux_job")];
    expect(inspect(everything, { depth: null })).not.toContain(PERSON.idNumber);

    expect(await failure(idle.jobs.remove("cron"))).toMatchObject({ code: "CONFLICT" });
    expect([await idle.jobs.remove("untaken"), await idle.jobs.remove("untaken")]).toEqual([true, false]);
  });
});

describeServers("a node cut off from %s", (kind) => {
  it("has had its signal before the job starts elsewhere, and comes back", async () => {
    const database = await freshDatabase(kind);
    const proxy = await startProxy(database.url);
    const [cut, other] = [await node(proxy), await node(database)];
    const events = [];
    cut.jobs.define("loop", OFTEN, async ({ signal }) => {
      events.push("start");
      await once(signal, "abort");
      events.push(signal.reason.message);
    });
    await eventually(() => expect(events).toEqual(["start"]));
    other.jobs.define("loop", { everyMs: 60 }, () => events.includes("elsewhere") || events.push("elsewhere"));
    proxy.blackHole();
    await eventually(() => expect(events).toEqual(["start", "this process could not renew its lease", "elsewhere"]));
    await proxy.heal();
    proxy.cut();
    await eventually(async () => expect((await other.jobs.status()).nodes).toHaveLength(2));
    expect(events).toHaveLength(3);
  });
});

describe("close()", () => {
  it("refuses calls at once, hands idle jobs on, and keeps a running one until its handler has ended", async () => {
    const { database, verifier, verify } = await setUp("sqlite", { jobLeaseMs: 3000 });
    let finish;
    verifier.jobs.define("slow", OFTEN, () => new Promise((resolve) => (finish = resolve)));
    verifier.jobs.define("quick", OFTEN, () => {});
    await eventually(() => expect(finish).toBeDefined());
    const closing = verifier.close();
    expect(await failure(verify())).toMatchObject({ code: "SHUT_DOWN" });
    expect(() => verifier.jobs.define("late", OFTEN, () => {})).toThrow("close() has been called");

    const next = await node(database);
    const ran = new Set();
    for (const name of ["slow", "quick"]) next.jobs.define(name, OFTEN, () => ran.add(name));
    await eventually(() => expect([...ran]).toEqual(["quick"]));
    expect(await jobOf(next, "slow")).toMatchObject({ running: true });
    finish();
    await closing;
    await eventually(() => expect([...ran]).toEqual(["quick", "slow"]));
  });

  it("gives up on a handler that never ends, whose run then shows as lost", async () => {
    const { database, verifier, logger } = await setUp("sqlite", { jobLeaseMs: 500 });
    const hourly = { everyMs: 3_600_000 };
    await new Promise((started) => verifier.jobs.define("stuck", hourly, () => new Promise(started)));
    const next = await node(database);
    next.jobs.define("stuck", hourly, () => {});
    await verifier.close();
    expect(logger.lines.at(-1).message).toContain("still runs");
    await eventually(async () => {
      expect(await jobOf(next, "stuck")).toMatchObject({
        running: false,
        lastError: "its process was lost during the run",
      });
    });
  });
});

describe("a process", () => {
  const script = (database, body) =>
    promisify(execFile)(process.execPath, [
      "--input-type=module",
      "--eval",
      `import { createVerifier } from "verimux";
       const verifier = await createVerifier({ database: "${database.url}", providers: {}, ...${JSON.stringify(body.options ?? {})} });
       const define = (handler) => verifier.jobs.define("job", { everyMs: 20 }, handler);
       ${body.code}`,
    ]);

  it.each([
    ["just ends", { code: "" }],
    ["defines a job and closes", { code: "define(() => console.log('ran')); await verifier.close()" }],
    ["defines a job but takes none", { code: "define(() => console.log('ran'))", options: { jobs: false } }],
  ])("that %s exits without becoming a node", async (_, body) => {
    const database = await freshDatabase();
    expect(await script(database, body)).toEqual({ stdout: "", stderr: "" });
    expect(await database.sql("SELECT * FROM verimux_lease WHERE name = 'jobs'")).toEqual([]);
  });

  it("that only defines a job stays alive until close()", async () => {
    const database = await freshDatabase();
    const code = "let runs = 0; define(() => { console.log(++runs); if (runs === 3) void verifier.close(); })";
    expect(await script(database, { code })).toEqual({ stdout: "1\n2\n3\n", stderr: "" });
    expect(await database.sql("SELECT * FROM verimux_node")).toEqual([]);
  });
});

describe("schedules", () => {
  it("make up for missed runs once, and stay in phase", () => {
    expect([every(100).next(1000, 1000), every(100).next(1350, 1000)]).toEqual([1100, 1400]);
    expect([every(100).first(1000, null), every(100).first(1000, 950)]).toEqual([1000, 1050]);
  });

  it.each([
    [{ cron: "0 3 * * *" }, "2027-01-01T00:00Z", "2027-01-01T19:00Z"],
    // 02:30 does not exist on this day, and 01:30 exists twice on the other.
    [{ cron: "30 2 * * *", timeZone: "America/New_York" }, "2027-03-14T00:00Z", "2027-03-14T07:00Z"],
    [{ cron: "30 1 * * *", timeZone: "America/New_York" }, "2027-11-07T05:30Z", "2027-11-08T06:30Z"],
  ])("read %o in its zone", (schedule, now, next) => {
    expect(parseSchedule(schedule).next(Date.parse(now), 0)).toBe(Date.parse(next));
  });

  it.each([
    [3_600_000, "every hour"],
    [90_000, "every 90 seconds"],
    [5_400_000, "every 90 minutes"],
    [604_800_000, "every 7 days"],
    [1500, "every 1500 ms"],
  ])("of %i ms read as %s", (everyMs, description) => {
    expect(describeSchedule(every(everyMs).text)).toEqual({ description, everyMs });
  });

  it("that change take effect at once", async () => {
    const database = await freshDatabase();
    for (const schedule of [{ everyMs: 86_400_000 }, OFTEN]) {
      const verifier = await node(database);
      await new Promise((ran) => verifier.jobs.define("job", schedule, ran));
      expect(await jobOf(verifier, "job")).toMatchObject({
        ...schedule,
        schedule: schedule === OFTEN ? "every 50 ms" : "every 86400000 ms",
      });
      await verifier.close();
    }
  });

  it("and names that are wrong are refused", async () => {
    const { jobs } = await node(await freshDatabase());
    jobs.define("taken", OFTEN, () => {});
    for (const [name, schedule, message, handler = () => {}] of [
      ["taken", OFTEN, "defined already"],
      ["", OFTEN, "name: cannot be empty"],
      ["Verimux:prune", OFTEN, "cannot start with verimux:"],
      ["job", OFTEN, "handler: must be a function", null],
      ["job", {}, "either everyMs or cron"],
      ["job", { everyMs: 50, cron: "* * * * *" }, "either everyMs or cron"],
      ["job", { everyMs: 0 }, "everyMs"],
      ["job", { every: 50 }, '"every"'],
      ["job", { everyMs: 50, timeZone: "UTC" }, "timeZone: goes with cron only"],
      ["job", { cron: "61 * * * *" }, "cron: "],
      ["job", { cron: "2099-01-01T00:00:00" }, "cron: must be a cron expression"],
      ["job", { cron: "0 0 30 2 *" }, "cron: never comes due"],
      ["job", { cron: "* * * * *", timeZone: "Mars/Olympus" }, "timeZone: must be an IANA"],
    ]) {
      const refusal = expect.objectContaining({ code: "INVALID_CONFIG", message: expect.stringContaining(message) });
      expect(() => jobs.define(name, schedule, handler)).toThrow(refusal);
    }
  });
});
