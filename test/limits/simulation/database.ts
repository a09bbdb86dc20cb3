// A database in memory, with row locks and a network that delays and loses messages.
import { VerimuxError } from "../../../src/errors.js";
import { IN_FLIGHT_MS, VOID_AFTER_MS } from "../../../src/store/allowances.js";
import { addToWindow, usedIn } from "../../../src/store/guards.js";

const TIMEOUT_MS = 1300;
const IDLE_TRANSACTION_MS = 1000;

export class SimulatedDatabase {
  counters = new Map();
  holders = new Map();
  /** By row key, then by holder and day. */
  allowances = new Map();
  notices = new Map();
  guards = new Map();
  alerts = new Map();
  /** The chance that a message is lost, or that a request arrives after its sender has given up. */
  lossRate = 0;
  commitMs = 1;
  downUntil = 0;
  /** For each locked key: those who wait for it. */
  #locks = new Map();

  constructor(world, random, onCommit) {
    Object.assign(this, { world, random, onCommit });
  }

  isVoid(holder) {
    return this.world.time - this.holders.get(holder).seenAt >= VOID_AFTER_MS;
  }

  rowsOf(rowKey) {
    return Array.from(this.allowances.get(rowKey)?.values() ?? [], (row) => ({
      ...row,
      isVoid: this.isVoid(row.holder),
    }));
  }

  /** As `usage.release` does. Gives what it has freed. */
  async release(rowKey, idsOf) {
    const found = this.rowsOf(rowKey).filter(({ isVoid }) => isVoid);
    const unlock = await this.#lock(
      found.map(({ holder }) => holder),
      found.flatMap(({ day }) => idsOf(day)),
    );
    const freed = this.rowsOf(rowKey).filter(
      ({ holder, isVoid }) => isVoid && found.some((row) => row.holder === holder),
    );
    for (const { holder, day, held } of freed) {
      this.allowances.get(rowKey).delete(`${holder} ${day}`);
      this.holders.get(holder).released = true;
      for (const id of idsOf(day)) this.counters.set(id, Math.max(0, this.counters.get(id) - held));
    }
    unlock();
    return freed;
  }

  /** The `LimitStore` of one process. */
  connect(host, announce) {
    const request = (serve, onLost = () => {}) =>
      new Promise((resolve, reject) => {
        const { world, random } = this;
        const isCut = () => world.time < Math.max(host.cutOffUntil, this.downUntil);
        const lost = () => {
          onLost();
          host.after(TIMEOUT_MS, () => reject(new VerimuxError("STORE_UNAVAILABLE", "no answer")));
        };
        const arrive = async (isLate) => {
          const result = await serve();
          if (isLate) return;
          if (isCut() || random.chance(this.lossRate)) return lost();
          host.after(random.between(0.1, 1), () => resolve(++store.activity && result));
        };
        if (!isCut() && !random.chance(this.lossRate)) return world.after(random.between(0.1, 1), () => arrive(false));
        lost();
        if (random.chance(0.3)) world.after(random.between(TIMEOUT_MS / 2, 4 * TIMEOUT_MS), () => arrive(true));
      });

    const store = {
      remote: true,
      activity: 0,
      ping: () => request(() => {}),
      openBudgets: async () => {},
      read: (keys) => request(() => this.#read(keys)),
      addIfRoom: (increments) => request(() => this.#addIfRoom(increments)),
      resolveCommit: (id, commits) => request(() => this.#resolveCommit(id, commits)),
      deleteHolder: (id) => request(() => void this.holders.delete(id)),
      readNotices: () => request(() => Array.from(this.notices.values(), (notice) => this.#aged(notice))),
      readStrandedRows: () =>
        request(() => [...this.allowances.keys()].filter((key) => this.rowsOf(key).some(({ isVoid }) => isVoid))),
      announce,
      raise: (draft) => this.alerts.has(draft.subject) || this.alerts.set(draft.subject, draft),
      writeUnderLock: async (write) => {
        const transaction = await request(() => this.#begin(write));
        if (!transaction) return false;
        const changes = write.decide(transaction.state);
        write.committing(changes.drafts.filter(({ subject }) => !this.alerts.has(subject)));
        if (await request(() => transaction.commit(changes))) return true;
        throw new VerimuxError("STORE_UNAVAILABLE", "the server ended the transaction");
      },
    };
    return store;
  }

  #aged(notice) {
    return { ...notice, askedMs: notice.askedAt === null ? null : this.world.time - notice.askedAt };
  }

  /** Each list in order. Gives the function that lets go of all. */
  async #lock(...lists) {
    const keys = lists.flatMap((list) => [...new Set(list)].sort());
    for (const key of keys) {
      if (this.#locks.has(key)) await new Promise((turn) => this.#locks.get(key).push(turn));
      else this.#locks.set(key, []);
    }
    return () => {
      for (const key of keys) {
        const next = this.#locks.get(key).shift();
        if (next) next();
        else this.#locks.delete(key);
      }
    };
  }

  #read({ ids, rowKeys, guardIds }) {
    const among = (keys, table, read) =>
      new Map(keys.filter((key) => table.has(key)).map((key) => [key, read(table.get(key), key)]));
    const inTouch = [...this.holders.keys()].filter(
      (id) => this.world.time - this.holders.get(id).seenAt < IN_FLIGHT_MS,
    );
    return {
      used: among(ids, this.counters, (used) => used),
      askedMs: among(ids, this.notices, (notice) => this.#aged(notice).askedMs),
      allowances: among(rowKeys, this.allowances, (_, key) => this.rowsOf(key)),
      inFlight: among(inTouch, this.holders, ({ inFlight }) => inFlight),
      guards: among(guardIds, this.guards, (window) => window),
    };
  }

  #isAsLeft({ id, commits }) {
    return this.holders.get(id)?.commits === commits && !this.holders.get(id).released;
  }

  #updateHolder({ id, commits, inFlight }) {
    this.holders.set(id, { commits: commits + 1, inFlight, seenAt: this.world.time, released: false });
  }

  async #addIfRoom({ holder, counters, guards, now }) {
    const unlock = await this.#lock([holder.id], ...[counters, guards].map((list) => list.map(({ id }) => id)));
    const fits =
      this.#isAsLeft(holder) &&
      counters.every(({ id, add, cap }) => this.counters.get(id) + add <= cap) &&
      guards.every(({ id, add, cap }) => usedIn(this.guards.get(id), now) + add <= cap);
    if (fits) {
      await this.world.sleep(this.commitMs);
      this.#updateHolder(holder);
      for (const { id, add } of counters) this.counters.set(id, Math.max(0, this.counters.get(id) + add));
      for (const { id, add, windowMs } of guards)
        this.guards.set(id, addToWindow(this.guards.get(id), add, windowMs, now));
    }
    unlock();
    return fits;
  }

  async #resolveCommit(id, commits) {
    const unlock = await this.#lock([id]);
    const row = this.holders.get(id) ?? { commits: 0, inFlight: [], seenAt: Number.NEGATIVE_INFINITY };
    const stored = row.commits === commits + 1;
    if (row.commits <= commits) this.holders.set(id, { ...row, commits: commits + 2 });
    unlock();
    return stored;
  }

  async #begin({ holder, resetsHolder, keys }) {
    const unlock = await this.#lock([holder.id], keys.ids, keys.guardIds);
    if (!resetsHolder && !this.#isAsLeft(holder)) return void unlock();
    let isOpen = true;
    this.world.after(IDLE_TRANSACTION_MS, () => {
      if (isOpen) unlock();
      isOpen = false;
    });
    const state = this.#read(keys);
    for (const id of keys.ids) state.used.set(id, state.used.get(id) ?? 0);
    for (const row of [...state.allowances.values()].flat()) row.isVoid &&= row.holder !== holder.id;
    const commit = async (changes) => {
      if (!isOpen) return false;
      isOpen = false;
      await this.world.sleep(this.commitMs);
      this.#updateHolder(holder);
      this.#apply(holder.id, keys, changes);
      unlock();
      return true;
    };
    return { state, commit };
  }

  #apply(holder, keys, changes) {
    for (const id of keys.ids) this.counters.set(id, this.counters.get(id) ?? 0);
    for (const [id, used] of changes.counters) {
      if (!keys.ids.includes(id)) this.world.bug ??= new Error(`${id} was written without its lock`);
      this.counters.set(id, used);
    }
    for (const [id, window] of changes.guards) this.guards.set(id, window);
    const raised = [];
    for (const { rowKey, day, held, wanted } of changes.allowances) {
      const rows = this.allowances.get(rowKey) ?? new Map();
      this.allowances.set(rowKey, rows);
      if (held > (rows.get(`${holder} ${day}`)?.held ?? 0)) raised.push({ rowKey, day });
      if (held + wanted > 0) rows.set(`${holder} ${day}`, { rowKey, holder, day, held, wanted });
      else rows.delete(`${holder} ${day}`);
    }
    for (const id of changes.removedNotices) this.notices.delete(id);
    for (const notice of changes.notices)
      this.notices.set(notice.id, { ...notice, askedAt: notice.askedMs === null ? null : this.world.time });
    const drafts = changes.drafts.filter(({ subject }) => !this.alerts.has(subject));
    for (const draft of drafts) this.alerts.set(draft.subject, draft);
    this.onCommit({ raised, drafts });
  }
}
