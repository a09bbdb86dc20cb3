// Many processes that run the real limits code, and the checks on what they send.
import { DEFAULTS } from "../../../src/fields/rows.js";
import { dayAt } from "../../../src/limits/calendar.js";
import { countersOf } from "../../../src/limits/counter.js";
import { Quota } from "../../../src/limits/quota.js";
import { limitedRow } from "../../../src/limits/rows.js";
import { SimulatedDatabase } from "./database.js";
import { Host, randomFrom, World } from "./world.js";

const ZONE = "Asia/Shanghai";
const MONTH_END = Date.parse("2027-01-31T16:00:00Z");
const PRODUCT = "id_2";
const SILENT = { debug() {}, info() {}, warn() {}, error() {} };

const add = (counts, key, units) => counts.set(key, (counts.get(key) ?? 0) + units);

/** One process's copy of the rows, which lags behind edits. */
function configOf(entries) {
  const rows = { source: new Map(), provider: new Map(), offer: new Map() };
  const listeners = [];
  const put = ({ scope, ...entry }) => {
    rows[scope].set(entry.name, entry);
    for (const listener of listeners) listener(scope, entry.name);
  };
  entries.forEach(put);
  return { rows, put, onRow: (listener) => listeners.push(listener) };
}

export class Fleet {
  world = new World();
  processes = [];
  /** By counter: the units of requests that were sent and not known to be unbilled, and of those that have ended. */
  sent = new Map();
  billed = new Map();
  /** By counter: what crashed processes had in flight or were giving back, and what an operator has freed. */
  lost = new Map();
  released = new Map();
  /** By counter: the highest limit and cap that any process has had for it. */
  highest = new Map();
  byGuard = new Map();
  ends = new Map();
  /** When the last call that was granted began, and when the first was refused. */
  lastGrantedCallAt = 0;
  firstRefusalAt = Number.POSITIVE_INFINITY;
  announced = new Map();
  problems = [];
  calling = true;
  failureRate = 0;
  hasFaults = false;

  /** `rows` are `[scope, name, fields]`. Midnight, which also ends a month, comes after `midnightMs`. */
  constructor(seed, rows, midnightMs = 36_000_000) {
    this.random = randomFrom(seed);
    this.epoch = MONTH_END - midnightMs;
    this.entries = rows.map(([scope, name, fields]) => ({ scope, name, fields: { ...DEFAULTS[scope], ...fields } }));
    this.database = new SimulatedDatabase(this.world, this.random, (commit) => this.#checkCommit(commit));
  }

  start(perSecond, skewMs = 0) {
    const host = new Host(this.world, this.epoch + skewMs);
    const config = configOf(this.entries);
    const targetOf = (name) => {
      const [entry, offer] = [config.rows.provider.get(name), config.rows.offer.get(`${name}:${PRODUCT}`)];
      return { entry, offer, product: PRODUCT, unitPrice: entry.fields.unitPrice };
    };
    const store = this.database.connect(host, (alerts) => alerts.map(({ subject }) => add(this.announced, subject, 1)));
    const id = `p${this.processes.length}`;
    const settings = { logger: SILENT, random: this.random.next(), serverless: false, hasSecret: true };
    const quota = new Quota({ store, clock: host.clock, config, id, targetOf, ...settings });
    const process = { id, host, config, quota, targetOf, perSecond, underWay: 0, billed: new Map(), closing: false };
    this.processes.push(process);
    // Stands for the configuration's poll.
    const poll = () => {
      if (this.database.notices.size > 0) quota.readNotices();
      if (!process.closed) host.after(1150, poll);
    };
    quota.readNotices();
    poll();
    const next = () => {
      if (!this.calling || process.closing) return;
      if (this.random.chance(process.perSecond / perSecond))
        this.#call(process).catch((bug) => this.problems.push(bug.stack));
      host.after((-1000 * Math.log(1 - this.random.next())) / perSecond, next);
    };
    host.after(this.random.between(0, 1000 / perSecond), next);
    return process;
  }

  get running() {
    return this.processes.filter(({ host, closing }) => host.alive && !closing);
  }

  async close(process) {
    process.closing = true;
    while (process.underWay > 0) await process.host.sleep(50);
    await process.quota.drain().catch(() => {});
    process.quota.stop();
    process.closed = true;
  }

  edit(index, fields) {
    const entry = { ...this.entries[index], fields: { ...this.entries[index].fields, ...fields } };
    this.entries[index] = entry;
    for (const { host, config } of this.running)
      host.after(this.random.between(0, 1500), () => config.put(this.entries[index]));
  }

  async release(rowKey) {
    const idsOf = (day) => this.#countersOn(rowKey, Date.parse(`${day}T04:00:00Z`)).map(({ id }) => id);
    for (const { day, held } of await this.database.release(rowKey, idsOf))
      for (const id of idsOf(day)) add(this.released, id, held);
  }

  /** The units that allowances have on a counter. */
  heldOn({ rowKey, days }) {
    return this.database.rowsOf(rowKey).reduce((sum, { day, held }) => sum + (day.startsWith(days) ? held : 0), 0);
  }

  /** Lets calls end and processes close, and then checks the books. Gives all the problems of the run. */
  async finish() {
    this.calling = false;
    Object.assign(this.database, { lossRate: 0, downUntil: 0 });
    for (const { host } of this.processes) host.cutOffUntil = 0;
    await this.world.run(Math.max(0, ...this.running.map(({ host }) => host.pausedUntil - this.world.time)) + 15_000);
    for (const process of this.running) this.close(process);
    await this.world.run(15_000);
    // A process that starts later finds what crashed ones still owed.
    const survivor = this.start(1);
    await this.world.run(this.hasFaults ? 330_000 : 10_000);
    survivor.quota.stop();

    const problem = (text) => this.problems.push(text);
    if (this.world.bug) problem(this.world.bug.stack);
    for (const { id, host, closed } of this.processes.slice(0, -1))
      if (host.alive && !closed) problem(`${id} did not close`);
    for (const [subject, count] of this.announced) if (count > 1) problem(`${subject} was raised ${count} times`);
    const crashed = this.processes.some(({ host }) => !host.alive);
    for (const [id, { counter, row, edited }] of this.highest) {
      const [charged, sent, held] = [this.database.counters.get(id) ?? 0, this.sent.get(id) ?? 0, this.heldOn(counter)];
      const freed = crashed ? (this.released.get(id) ?? 0) : 0;
      if (charged + freed < sent) problem(`${id} has ${charged} stored for ${sent} sent`);
      if (charged - held > sent + (this.lost.get(id) ?? 0))
        problem(`${id} has ${charged - held} spent for ${sent} sent`);
      if (held > 0 && !crashed) problem(`${id} has ${held} held after every process has closed`);
      for (const percent of counter.limit && !edited && !freed ? [...row.thresholds, ""] : []) {
        const subject = [id, percent ? "threshold" : "exhausted", counter.limit, percent].join("\t");
        const isOwed = sent >= Math.ceil((counter.limit * (percent || 100)) / 100);
        if (isOwed && !this.database.alerts.has(subject)) problem(`${subject} was never raised`);
      }
    }
    return this.problems;
  }

  crash(process) {
    // Refunds that it had not stored stay charged, as do its claims that it never heard of.
    for (const [id, units] of process.unsettled ?? []) add(this.lost, id, units);
    process.host.alive = false;
  }

  #countersOn(rowKey, now) {
    return countersOf(limitedRow(configOf(this.entries), rowKey), dayAt(now, ZONE));
  }

  #count(counts, charges, sign) {
    for (const { account, amount } of charges)
      for (const { id } of account?.counters ?? []) add(counts, id, sign * amount);
  }

  /** Keeps the highest limit that a counter has had, since a process may apply an old one for a moment. */
  #noteLimits(charges) {
    for (const { account } of charges) {
      for (const counter of account?.counters ?? []) {
        const known = this.highest.get(counter.id) ?? {
          counter,
          row: account.row,
          limit: counter.limit,
          edited: false,
        };
        known.edited ||= known.counter.limit !== counter.limit;
        known.limit = Math.max(known.limit ?? Number.POSITIVE_INFINITY, counter.limit ?? Number.POSITIVE_INFINITY);
        this.highest.set(counter.id, known);
      }
    }
  }

  #checkCommit({ raised, drafts }) {
    for (const { rowKey, day } of raised) {
      for (const counter of this.#countersOn(rowKey, Date.parse(`${day}T04:00:00Z`))) {
        const row = limitedRow(configOf(this.entries), rowKey);
        const cap = (Math.max(counter.limit, this.highest.get(counter.id)?.limit ?? 0) * row.allowancePercent) / 100;
        if (counter.limit && !this.edits && this.heldOn(counter) > cap)
          this.problems.push(`${counter.id} has more held than its cap`);
      }
    }
    for (const { subject, facts } of this.hasFaults ? [] : drafts) {
      const billed = this.billed.get(subject.split("\t")[0]) ?? 0;
      if (billed < Math.round(facts.used * (facts.unit === "money" ? 1e8 : 1)))
        this.problems.push(`${subject} was raised when ${billed} were settled`);
    }
  }

  /** As the call path does: the call's charges with the first attempt's, and then one provider after another. */
  async #call(process) {
    const { quota, host, config } = process;
    const source = this.random.pick([...config.rows.source.values()]);
    const subject = `s${Math.floor(this.random.between(0, 300))}`;
    const person = `p${Math.floor(this.random.between(0, 300))}`;
    const keyed = source.fields.personLimit && this.random.chance(0.3);
    let key = keyed ? [quota.onceCharge(`k${Math.floor(this.random.between(0, 500))}`, 86_400_000, true)] : [];
    const names = source.fields.weights.split(",").map((weight) => weight.split(":")[0]);
    const startedAt = this.world.time;
    let own: unknown[] | undefined;
    let end = "NO_PROVIDER";
    process.underWay++;
    process.unsettled ??= new Map();
    for (const name of this.random.chance(0.5) ? names : names.toReversed()) {
      const now = host.clock.now();
      const first = own ? [] : quota.callCharges({ source, subject, person }, now);
      const attempt = quota.attemptCharges(source, process.targetOf(name), now);
      const charges = [...key, ...first, ...attempt];
      this.#noteLimits(charges);
      const forget = this.#mayBeLost(process, charges);
      const refusal = await quota.reserve(charges, end === "STORE_UNAVAILABLE" ? 0 : startedAt + 10_000);
      end = refusal ? (refusal.error?.code ?? end) : "failed";
      if (refusal) forget();
      if (refusal?.error && !attempt.includes(refusal.charge)) break;
      if (refusal) continue;
      this.lastGrantedCallAt = Math.max(this.lastGrantedCallAt, startedAt);
      own ??= first;
      quota.settle(key, true);
      key = [];
      this.#send(charges);
      await host.sleep(this.random.between(5, 200));
      const billed = !this.random.chance(this.failureRate);
      this.#count(billed ? this.billed : this.sent, attempt, billed ? 1 : -1);
      quota.settle(attempt, billed);
      if (!billed) {
        forget();
        continue;
      }
      this.#count(process.unsettled, charges, -1);
      end = "ok";
      break;
    }
    if (own) this.#count(end === "ok" ? this.billed : this.sent, own, end === "ok" ? 1 : -1);
    for (const guard of own ?? []) if (guard.counted?.in === "store" && end !== "ok") add(this.byGuard, guard.id, -1);
    if (own) quota.settle(own, end === "ok");
    if (!own) this.firstRefusalAt = Math.min(this.firstRefusalAt, this.world.time);
    add(this.ends, end, 1);
    process.underWay--;
  }

  /** Units that a crash would leave charged, until they are spent or the process has surely stored their refund. */
  #mayBeLost(process, charges) {
    this.#count(process.unsettled, charges, 1);
    const forget = () => {
      const isStored =
        !this.hasFaults || (process.quota.away === false && process.host.cutOffUntil < this.world.time - 20_000);
      if (isStored && this.database.downUntil < this.world.time - 20_000) this.#count(process.unsettled, charges, -1);
    };
    return () => process.host.after(20_000, forget);
  }

  #send(charges) {
    this.#count(this.sent, charges, 1);
    for (const charge of charges) {
      if (charge.counted?.in === "store" && add(this.byGuard, charge.id, 1).get(charge.id) > charge.calls)
        this.problems.push(`${charge.id} has passed its cap`);
      for (const { id } of charge.account?.counters ?? []) {
        const sent = this.sent.get(id) - (this.released.get(id) ?? 0);
        if (sent > this.highest.get(id).limit) this.problems.push(`${id} has passed its limit with ${sent} sent`);
      }
    }
  }
}

/** Rows with every kind of limit, sized so that a run meets some of them. */
function rowsFor(random) {
  const limit = () => random.pick([null, 60, 400, 1500, 6000]);
  const shared = () => ({
    allowancePercent: random.pick([0, 5, 5, 30]),
    extraThresholds: random.pick([null, "50,95"]),
  });
  const guard = () => random.pick([null, "3/day"]);
  const budget = () => random.pick([null, null, "10", "150"]);
  return [
    [
      "source",
      "shop",
      { weights: "A:1,B:1", dailyLimit: limit(), monthlyLimit: limit(), monthlyBudget: budget(), ...shared() },
    ],
    [
      "source",
      "app",
      { weights: "B:1", dailyLimit: limit(), subjectLimit: guard(), personLimit: guard(), ...shared() },
    ],
    ["provider", "A", { totalLimit: limit(), unitPrice: "0.07", monthlyBudget: budget(), ...shared() }],
    ["provider", "B", { dailyLimit: random.pick([null, 3000]), unitPrice: "0.3", ...shared() }],
    ["offer", `A:${PRODUCT}`, { dailyLimit: limit(), ...shared() }],
  ];
}

const FAULTS = {
  crash(fleet, process) {
    fleet.crash(process);
    fleet.start(process.perSecond);
  },
  restart(fleet, process) {
    fleet.close(process);
    fleet.start(process.perSecond);
  },
  pause({ world, random }, { host }) {
    host.pausedUntil = world.time + random.pick([500, 3000, 20_000, 330_000]);
  },
  partition({ world, random }, { host }) {
    host.cutOffUntil = world.time + random.pick([500, 3000, 20_000, 330_000]);
  },
  outage({ world, random, database }) {
    database.downUntil = world.time + random.pick([300, 3000, 30_000]);
  },
  lossy({ random, database }) {
    database.lossRate = random.pick([0, 0.02, 0.1]);
  },
  edit(fleet) {
    fleet.edits = true;
    fleet.edit(fleet.random.pick([0, 1, 3]), { dailyLimit: fleet.random.pick([50, 500, 5000]) });
  },
  release(fleet) {
    for (const rowKey of fleet.database.allowances.keys()) fleet.release(rowKey);
  },
};

/** One seeded run. Without `faults` there are still unbilled failures, skewed clocks and a midnight. */
export async function simulate(seed, { faults = true, seconds = 60 } = {}) {
  const random = randomFrom(~seed);
  const fleet = new Fleet(seed, rowsFor(random), random.between(0, 2000 * seconds));
  Object.assign(fleet, { hasFaults: faults, failureRate: random.pick([0, 0.1, 0.4]) });
  fleet.database.commitMs = random.pick([0.5, 10]);
  for (let count = random.pick([1, 3, 6]); count > 0; count--)
    fleet.start(random.pick([1, 5, 15]), random.between(-3000, 3000));
  // Each run has only some kinds, so that the others do not hide what these can do.
  const kinds = Object.values(FAULTS).filter(() => faults && random.chance(0.5));
  while (fleet.world.time < 1000 * seconds) {
    await fleet.world.run(random.between(0, 125 * seconds));
    random.pick(kinds)?.(fleet, random.pick(fleet.running));
  }
  const problems = await fleet.finish();
  return { fleet, problems: problems.slice(0, 3).map((problem) => `seed ${seed}: ${problem}`) };
}
