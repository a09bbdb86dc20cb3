import type { Logger } from "../log.js";
import type { Database } from "../store/database.js";
import { type DueDelivery, readDue, saveTries, type Try } from "../store/deliveries.js";
import { databaseNow } from "../store/leases.js";
import { type Alert, parseAlert } from "./alert.js";
import type { ChannelError } from "./channel.js";
import { type ChannelSender, DELIVERING } from "./sender.js";

/** Alerts sent side by side through a channel that states no pace. */
const AT_ONCE = 10;
const MAX_DIGEST = 200;

/** 1 s, 2 s, 4 s and so on, up to 15 minutes. It is stored, not waited for: another process may make the next try. */
const backoffMs = (attempts: number) => Math.min(1000 * 2 ** (attempts - 1), 900_000);

/** The stored deliveries of one channel. */
export class DeliveryQueue {
  readonly sender: ChannelSender;
  /** Alerts recorded before this time have their deliveries. */
  since = 0;
  /** Set while this process is working through the queue. */
  sending: { done: Promise<void>; startedAt: number } | undefined;
  readonly #database: Database;
  readonly #logger: Logger;
  /** The most alerts to put in the next digest. */
  #digestSize = MAX_DIGEST;

  constructor(sender: ChannelSender, database: Database, logger: Logger) {
    this.sender = sender;
    this.#database = database;
    this.#logger = logger;
  }

  /** Sends the next message, if one is due and it is our turn. Resolves to the time until the next turn. */
  async sendNext(): Promise<number> {
    const { name, channel } = this.sender;
    const limit = channel.digest ? this.#digestSize : channel.pace ? 1 : AT_ONCE;
    const { waitMs } = await this.sender.turn(async (lease) => {
      const due = await this.#database.read((session) => readDue(session, name, limit), DELIVERING);
      if (due.length === 0 || !lease.held) return undefined;
      const failures = await this.#send(due.map(({ body }) => parseAlert(body)));
      return {
        failures,
        save: async (session) => {
          const now = await databaseNow(session);
          // Each retry is due a millisecond after the one before, which keeps them in order.
          const tries = due
            .slice(0, failures.length)
            .map((one, index) => this.#tryOf(one, failures[index], now + index));
          await saveTries(session, name, tries, now);
        },
      };
    });
    return waitMs;
  }

  /** Resolves to the failure, if any, of each alert that was sent, from the first on. */
  async #send(due: readonly Alert[]): Promise<(ChannelError | undefined)[]> {
    const { sender } = this;
    const { digest } = sender.channel;
    if (!digest) return Promise.all(due.map((alert) => sender.send(alert)));
    let count = 1;
    try {
      count = Math.max(1, digest.fit(due) || 1);
    } catch {
      // A channel that cannot measure a digest can still send its alerts one by one.
    }
    const alerts = due.slice(0, count);
    const [only] = alerts.length === 1 ? alerts : [];
    const failure = await (only ? sender.send(only) : sender.attempt((context) => digest.send(alerts, context)));
    // It may be one alert's text that the service refuses, and that must not hold the others back for ever.
    this.#digestSize = failure ? Math.ceil(alerts.length / 2) : Math.min(4 * this.#digestSize, MAX_DIGEST);
    return alerts.map(() => failure);
  }

  #tryOf({ alertId, attempts, giveUpAt }: DueDelivery, failure: ChannelError | undefined, now: number): Try {
    if (!failure) return { alertId };
    const channel = this.sender.name;
    const lastError = failure.message.slice(0, 255).toWellFormed();
    const final = failure.permanent || now >= giveUpAt;
    if (final || attempts === 0) {
      const message = `alert ${alertId} was not delivered to ${channel}: ${lastError}; ${final ? "giving up" : "retrying"}`;
      this.#logger[final ? "error" : "warn"]({ alertId, channel }, message);
    }
    const dueAt = final ? now : now + backoffMs(attempts + 1);
    return { alertId, failure: { state: final ? "failed" : "pending", dueAt, lastError } };
  }
}
