import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Logger } from "../log.js";
import { FailureLog, Poller } from "../poller.js";
import {
  addChannels,
  type DueDelivery,
  enrol,
  noteTried,
  pollDeliveries,
  readChannels,
  readDue,
} from "../store/alerts.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { databaseNow } from "../store/leases.js";
import { DAY_MS } from "../time.js";
import { type Alert, parseAlert } from "./alert.js";
import type { Channel, ChannelError } from "./channel.js";
import { DELIVERING, Lane, MAX_DIGEST } from "./lane.js";

const POLL_MS = 1000;
/** A delivery is tried for this long. A new channel also gets the alerts of this long before it was added. */
export const TRY_FOR_MS = DAY_MS;
/** An alert is stamped before its commit, so it can turn up this much behind the clock. */
const COMMIT_LAG_MS = 60_000;
/** Alerts sent side by side through a channel that states no pace. */
const AT_ONCE = 10;

/** 1 s, 2 s, 4 s and so on, up to 15 minutes. */
const backoffMs = (attempts: number) => Math.min(1000 * 2 ** (attempts - 1), 900_000);

/** Delivers stored alerts to this process's channels. Each channel goes at its own speed. */
export class Outbox {
  readonly lanes: readonly Lane[];
  /** Deliveries still pending for each channel, as last read. */
  readonly backlog = new Map<string, number>();
  readonly #database: Database;
  readonly #logger: Logger;
  readonly #failures: FailureLog;
  readonly #closing = new AbortController();
  readonly #since = new Map<string, number>();
  readonly #draining = new Map<Lane, Promise<void>>();
  #poller: Poller | undefined;
  #urgent = false;
  #finishing = false;

  constructor(channels: Readonly<Record<string, Channel>>, database: Database, logger: Logger) {
    setMaxListeners(0, this.#closing.signal);
    this.lanes = Object.entries(channels).map(
      ([name, channel]) => new Lane(name, channel, database, this.#closing.signal),
    );
    this.#database = database;
    this.#logger = logger;
    this.#failures = new FailureLog(logger, "deliver alerts");
  }

  get hasChannels(): boolean {
    return this.lanes.length > 0;
  }

  async start(): Promise<void> {
    if (this.lanes.length === 0) return;
    const names = this.lanes.map(({ name }) => name);
    const known = await this.#database.write(async (session) => {
      await addChannels(session, names);
      return readChannels(session);
    });
    for (const name of names) this.#since.set(name, (known.get(name) ?? 0) - TRY_FOR_MS);
    this.#poller = new Poller(POLL_MS, this.#failures, () => this.#poll());
    this.wake();
  }

  /** Looks for work now. A script that has just raised an alert stays alive for the first try. */
  wake(): void {
    this.#urgent = true;
    void this.#poller?.run();
  }

  /**
   * Sends with no database, and retries failures until `signal` aborts. Resolves after each channel's first try, to
   * the attempts that each channel took to accept the alert. Later successes are added to the same map.
   */
  async sendDirect(alert: Alert, signal: AbortSignal): Promise<ReadonlyMap<string, number>> {
    const delivered = new Map<string, number>();
    const options = { retries: Infinity, maxTimeout: 60_000, unref: true };
    const firstTry = (lane: Lane) =>
      new Promise<void>((tried) => {
        const attempt = async (attempts: number) => {
          const failure = await lane.attempt((context) => lane.channel.send(alert, context));
          if (!failure) delivered.set(lane.name, attempts);
          tried();
          if (failure && !failure.permanent) throw failure;
        };
        pRetry(attempt, { ...options, signal: AbortSignal.any([signal, this.#closing.signal]) }).catch(() => tried());
      });
    await Promise.all(this.lanes.map(firstTry));
    return delivered;
  }

  /** Sends what can go without waiting for a turn or a retry. */
  async finish(): Promise<void> {
    this.#finishing = true;
    await this.#poller?.run();
    await Promise.all(this.#draining.values());
  }

  /** Cuts off sends under way. They stay owed, and any process with the channel takes them up. */
  async stop(): Promise<void> {
    this.#poller?.stop();
    this.#closing.abort();
    await Promise.all(this.#draining.values());
  }

  async #poll(): Promise<void> {
    const patience = this.#urgent ? DELIVERING : BACKGROUND;
    this.#urgent = false;
    const watches = this.lanes.map(({ name }) => ({ channel: name, since: this.#since.get(name) ?? 0 }));
    const { now, channels } = await this.#database.read((session) => pollDeliveries(session, watches), patience);
    for (const [index, lane] of this.lanes.entries()) {
      const [watch, state] = [watches[index], channels[index]];
      if (!watch || !state) continue;
      this.backlog.set(lane.name, state.backlog);
      if (state.fresh) await this.#database.write((session) => enrol(session, watch, TRY_FOR_MS), DELIVERING);
      this.#since.set(lane.name, now - COMMIT_LAG_MS);
      if (!(state.fresh || state.due) || this.#draining.has(lane)) continue;
      const draining = this.#drain(lane)
        .catch((error) => void (this.#closing.signal.aborted || this.#failures.failed(error)))
        .finally(() => this.#draining.delete(lane));
      this.#draining.set(lane, draining);
    }
  }

  async #drain(lane: Lane): Promise<void> {
    while (!this.#closing.signal.aborted) {
      const { waitMs } = await this.#sendNext(lane);
      // A longer wait is left to the poll.
      if (waitMs > POLL_MS || (waitMs > 0 && this.#finishing)) return;
      if (waitMs > 0) await sleep(waitMs, undefined, { ref: false, signal: this.#closing.signal });
    }
  }

  #sendNext(lane: Lane) {
    const { name, channel } = lane;
    const alertsOf = (due: DueDelivery[]) => due.map(({ body }) => parseAlert(body));
    return lane.turn<DueDelivery[]>({
      async load(session) {
        const due = await readDue(session, name, channel.digest ? lane.digestSize : channel.pace ? 1 : AT_ONCE);
        if (due.length === 0) return undefined;
        try {
          return channel.digest ? due.slice(0, Math.max(1, channel.digest.fit(alertsOf(due)) || 1)) : due;
        } catch {
          // A channel that cannot measure a digest can still send its alerts one by one.
          return due.slice(0, 1);
        }
      },

      async send(due) {
        const alerts = alertsOf(due);
        const { digest } = channel;
        const one = (alert: Alert) => lane.attempt((context) => channel.send(alert, context));
        if (!digest) return Promise.all(alerts.map(one));
        const [only] = alerts.length === 1 ? alerts : [];
        const failure = await (only ? one(only) : lane.attempt((context) => digest.send(alerts, context)));
        // It may be one alert's text that the service refuses, and that must not hold the others back for ever.
        lane.digestSize = failure ? Math.ceil(alerts.length / 2) : Math.min(4 * lane.digestSize, MAX_DIGEST);
        return alerts.map(() => failure);
      },

      save: async (session, due, failures) => {
        const now = await databaseNow(session);
        for (const [index, delivery] of due.entries()) {
          await noteTried(session, name, delivery.alertId, this.#outcome(name, delivery, failures[index], now));
        }
      },
    });
  }

  #outcome(
    channel: string,
    { alertId, attempts: before, giveUpAt }: DueDelivery,
    failure: ChannelError | undefined,
    now: number,
  ) {
    const attempts = before + 1;
    if (!failure) return { state: "delivered", attempts, dueAt: now, lastError: null } as const;
    const lastError = failure.message.slice(0, 255).toWellFormed();
    const final = failure.permanent || now >= giveUpAt;
    if (final || attempts === 1) {
      const message = `alert ${alertId} was not delivered to ${channel}: ${lastError}; ${final ? "giving up" : "retrying"}`;
      this.#logger[final ? "error" : "warn"]({ alertId, channel }, message);
    }
    if (final) return { state: "failed", attempts, dueAt: now, lastError } as const;
    return { state: "pending", attempts, dueAt: now + backoffMs(attempts), lastError } as const;
  }
}
