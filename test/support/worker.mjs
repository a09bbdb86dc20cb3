// A host application in a process of its own, driven by processes.ts. An unhandled rejection ends it with code 1.
import { monitorEventLoopDelay } from "node:perf_hooks";
import { createVerifier, tencentIdentity, webhook } from "verimux";

const PERSON = { name: "张三", idNumber: "11010519491231002X" };
const logged = [];
const log = (_fields, message) => logged.push(message);
let verifier;
let clockOffsetMs;
let halted = false;

const commands = {
  async open({ database, vendors = {}, stubs = [], hook, options }) {
    logged.length = 0;
    clockOffsetMs = Number(process.argv[2]);
    const providers = Object.entries(vendors).map(([name, options]) => [name, tencentIdentity(options)]);
    for (const name of stubs) providers.push([name, { call: async () => ({ outcome: "match" }) }]);
    verifier = await createVerifier({
      database,
      providers: Object.fromEntries(providers),
      channels: hook && { ops: webhook(hook) },
      logger: { debug() {}, info: log, warn: log, error: log },
      now: () => Date.now() + clockOffsetMs,
      ...options,
    });
  },

  /**
   * Makes `count` calls, or goes on until `halt`. Gives how they ended, the longest that the event loop stood still,
   * and the longest that a failure took beyond that, so that a busy machine is not held against the product.
   */
  async call({ source = "shop", count = Number.POSITIVE_INFINITY, atOnce = 1, pauseMs = 0, input, options }) {
    const ends = {};
    let slowestFailureMs = 0;
    let left = count;
    halted = false;
    const stalls = monitorEventLoopDelay();
    stalls.enable();
    const loop = async () => {
      while (left-- > 0 && !halted) {
        const started = performance.now();
        const end = await verifier.verify({ source, ...PERSON, ...input }, options).catch((error) => error);
        if (end.code) slowestFailureMs = Math.max(slowestFailureMs, performance.now() - started);
        ends[end.outcome ?? end.code] = (ends[end.outcome ?? end.code] ?? 0) + 1;
        if (pauseMs) await new Promise((resolve) => setTimeout(resolve, pauseMs));
      }
    };
    await Promise.all(Array.from({ length: atOnce }, loop));
    stalls.disable();
    const stallMs = stalls.max / 1e6;
    return { ends, stallMs, slowestFailureMs: slowestFailureMs - stallMs };
  },

  halt() {
    halted = true;
  },

  setClockOffset(ms) {
    clockOffsetMs = ms;
  },

  heapBytes() {
    globalThis.gc();
    return process.memoryUsage().heapUsed;
  },

  /** Migrates, and is killed when half of the first migration's statements have run. */
  async dieInMigration(url) {
    const [{ Database }, { migrateSchema }] = await Promise.all(
      ["database", "migrate"].map((name) => import(`../../build/store/${name}.js`)),
    );
    const database = await Database.from(url);
    const { connect } = database.dialect;
    database.dialect.connect = () => {
      const link = connect();
      const { script } = link;
      link.script = async (text) => {
        await script(text.slice(0, text.search(/CREATE TABLE (IF NOT EXISTS )?verimux_summary/)));
        process.kill(process.pid, "SIGKILL");
      };
      return link;
    };
    await migrateSchema(database, "apply");
  },

  logged: () => logged,
  close: () => verifier?.close(),
};

process.on("message", async ({ id, command, argument }) => {
  process.send({ id, result: await commands[command](argument) });
});
process.send({ id: 0 });
