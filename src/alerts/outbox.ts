import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import pRetry from "p-retry";
import type { Logger } from "../log.js";
import { FailureLog, Poller } from "../poller.js";
import { BACKGROUND, type Database } from "../store/database.js";
import { pollDeliveries, queueNewAlerts, registerChannels, SEEN_FOR_MS, TRY_FOR_MS } from "../store/deliveries.js";
import type { Alert } from "./alert.js";
import type { Channel } from "./channel.js";
import { DeliveryQueue } from "./queue.js";
import { ChannelSender, DELIVERING } from "./sender.js";

const POLL_MS = 1200;
/** An alert is stamped before its commit, so it can turn up this much behind the clock. */
const COMMIT_LAG_MS = 60_000;
/** A flush waits only for sends that began this lately, so that a hanging channel does not hold up call after call. */
const FRESH_SEND_MS = 2000;
const DIRECT_RETRIES = { retries: Number.POSITIVE_INFINITY, maxTimeout: 60_000, unref: true };

/** Delivers stored alerts to this process's channels. Each channel goes at its own speed. */
export class Outbox {
  readonly senders: readonly ChannelSender[];
  /** Deliveries still pending for each channel, as last read. */
  readonly backlog = new Map<string, number>();
  readonly #queues: readonly DeliveryQueue[];
  readonly #database: Database;
  readonly #failures: FailureLog;
  readonly #closing = new AbortController();
  #poller: Poller | undefined;
  /** These are by the wall clock, which goes on while a process is frozen. */
  #registeredAt = 0;
  #polledAt = 0;
  #woken = false;
  #finishing = false;

  constructor(channels: Readonly<Record<string, Channel>>, database: Database, logger: Logger) {
    const { signal } = this.#closing;
    setMaxListeners(0, signal);
    this.senders = Object.entries(channels).map(
      ([name, channel]) => new ChannelSender(name, channel, database, signal),
    );
    this.#queues = this.senders.map((sender) => new DeliveryQueue(sender, database, logger));
    this.#database = database;
    this.#failures = new FailureLog(logger, "deliver alerts");
  }

  get hasChannels(): boolean {
    return this.senders.length > 0;
  }

  /** Never rejects: on a read-only database the process starts, and delivers once it can write. */
  async start(): Promise<void> {
    if (!this.hasChannels) return;
    await this.#register().catch((error) => this.#failures.failed(error));
    this.#poller = new Poller(POLL_MS, this.#failures, () => this.#poll());
    this.wake();
  }

  /** Looks for work now. A script that has just raised an alert stays alive for the first try. */
  wake(): void {
    this.#woken = true;
    void this.#poller?.run();
  }

  /**
   * Sends with no database, and retries failures until `stop` aborts. Resolves after each channel's first try, to
   * the attempts that each channel took to accept the alert. Later successes are added to the same map.
   */
  async sendDirect(alert: Alert, stop: AbortSignal): Promise<ReadonlyMap<string, number>> {
    const delivered = new Map<string, number>();
    const signal = AbortSignal.any([stop, this.#closing.signal]);
    const firstTry = (sender: ChannelSender) =>
      new Promise<void>((tried) => {
        const attempt = async (attempts: number) => {
          const failure = await sender.send(alert);
          if (!failure) delivered.set(sender.name, attempts);
          tried();
          if (!failure || failure.permanent) return;
          await sleep(failure.retryAfterMs, undefined, { ref: false, signal });
          throw failure;
        };
        pRetry(attempt, { ...DIRECT_RETRIES, signal }).catch(() => tried());
      });
    await Promise.all(this.senders.map(firstTry));
    return delivered;
  }

  /** For a process that is about to be frozen: resolves once what can go now has gone. It polls only if that is due. */
  async flush(): Promise<void> {
    if (this.#woken || Date.now() - this.#polledAt > POLL_MS) await this.#poller?.run();
    const since = this.#finishing ? 0 : Date.now() - FRESH_SEND_MS;
    await Promise.all(this.#queues.map(({ sending }) => sending && sending.startedAt > since && sending.done));
  }

  /** Sends what can go without waiting for a turn or a retry. */
  finish(): Promise<void> {
    this.#finishing = this.#woken = true;
    return this.flush();
  }

  /** Cuts off sends under way. They stay owed, and any process with the channel takes them up. */
  async stop(): Promise<void> {
    this.#poller?.stop();
    this.#closing.abort();
    await Promise.all(this.#queues.map(({ sending }) => sending?.done));
  }

  async #register(): Promise<void> {
    const names = this.senders.map(({ name }) => name);
    const known = await this.#database.write((session) => registerChannels(session, names), DELIVERING);
    for (const queue of this.#queues) queue.since ||= (known.get(queue.sender.name)?.addedAt ?? 0) - TRY_FOR_MS;
    this.#registeredAt = Date.now();
  }

  async #poll(): Promise<void> {
    const options = this.#woken ? DELIVERING : BACKGROUND;
    // A flush that comes during this poll must not take it to be over.
    this.#polledAt = 0;
    this.#woken = false;
    if (Date.now() - this.#registeredAt > SEEN_FOR_MS / 3) await this.#register();
    const watches = this.#queues.map((queue) => ({ queue, channel: queue.sender.name, since: queue.since }));
    const { now, channels } = await this.#database.read((session) => pollDeliveries(session, watches), options);
    for (const { queue, backlog, fresh, due, ...watch } of channels) {
      this.backlog.set(watch.channel, backlog);
      const more =
        fresh && (await this.#database.write((session) => queueNewAlerts(session, watch, backlog), DELIVERING));
      if (more) void this.#poller?.run();
      else queue.since = now - COMMIT_LAG_MS;
      if (fresh || due) queue.sending ??= { done: this.#drain(queue), startedAt: Date.now() };
    }
    this.#polledAt = Date.now();
  }

  async #drain(queue: DeliveryQueue): Promise<void> {
    const { signal } = this.#closing;
    try {
      do {
        const waitMs = await queue.sendNext();
        // A longer wait is left to the poll.
        if (waitMs > POLL_MS || (waitMs > 0 && this.#finishing)) return;
        if (waitMs > 0) await sleep(waitMs, undefined, { ref: false, signal });
      } while (!signal.aborted);
    } catch (error) {
      if (!signal.aborted) this.#failures.failed(error);
    } finally {
      queue.sending = undefined;
    }
  }
}
