import pRetry from "p-retry";
import { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import { FIELD_SCHEMAS, line } from "../config/schemas.js";
import { paging } from "../config/table.js";
import { DEFAULTS } from "../fields/rows.js";
import { keptAlive } from "../poller.js";
import { type AlertFilter, readAlerts } from "../store/alerts.js";
import type { Database } from "../store/database.js";
import { queueAgain, readChannels, readDeliveries, TRY_FOR_MS } from "../store/deliveries.js";
import type { Session } from "../store/session.js";
import { invalid, parseConfig } from "../validate.js";
import { ALERT_TYPES, type Alert, type AlertType, type Contact, parseAlert } from "./alert.js";
import type { Outbox } from "./outbox.js";
import type { AlertRecorder } from "./recorder.js";
import type { ChannelSender } from "./sender.js";

/** How one alert stands with one channel. */
export interface Delivery {
  channel: string;
  /** `failed` means given up: after a day of retries, or at once if retrying cannot help. */
  state: "pending" | "delivered" | "failed";
  attempts: number;
  lastError: string | null;
  nextAttemptAt: Date | null;
  deliveredAt: Date | null;
}

/** A stored alert, and how it stands with each channel that it goes to. */
export type AlertRecord = Alert & { deliveries: Delivery[] };

/** Filters and paging for `alerts.list`. */
export interface AlertListOptions {
  id?: string;
  type?: AlertType;
  scope?: Alert["scope"];
  /** Also finds the alerts that have this source among their `others`. */
  name?: string;
  product?: string;
  /** Recorded at this time or later: a `Date`, or a time such as `2027-01-31T08:00:00+08:00`. */
  from?: Date | string;
  /** Recorded before this time. */
  to?: Date | string;
  /** Default 100, at most 500. */
  limit?: number;
  offset?: number;
}

/** Whom a test alert is for. By default, nobody in particular. */
export interface AlertTestOptions {
  /** Address it to this row's contact. */
  source?: string;
  provider?: string;
  /** Or to this one. Email and SMS need somebody to send to. */
  contact?: Partial<Contact>;
}

/** The alerts of all processes. */
export interface Alerts {
  /** Newest first. */
  list(options?: AlertListOptions): Promise<AlertRecord[]>;
  /**
   * Sends an alert again, with the same id: to the given channel, else to those of its channels that lack it, or to
   * all of them if none does. Any process with the channel does the sending. Resolves to the channels.
   */
  retry(id: string, channel?: string): Promise<string[]>;
  /** Sends a test alert now, through one of this process's channels or through all. It is not stored. */
  test(channel?: string, options?: AlertTestOptions): Promise<{ channel: string; ok: boolean; error: string | null }[]>;
}

const text = line(128).optional();
const TIME = "must be a Date, or a time such as 2027-01-31T08:00:00+08:00";
const time = z
  .union([z.date(), z.iso.datetime({ offset: true, error: TIME })], TIME)
  .transform((given) => new Date(given).getTime())
  .optional();
const listOptions = z
  .strictObject({
    id: text,
    type: z.enum(ALERT_TYPES).optional(),
    scope: z.enum(["source", "provider", "store"]).optional(),
    name: text,
    product: text,
    from: time,
    to: time,
    limit: paging.limit.refine((limit) => limit <= 500, "is at most 500"),
    offset: z.int().min(0).optional(),
  })
  .prefault({});
const { contactName, contactMobile, contactEmail } = FIELD_SCHEMAS.source;
const contact = z.strictObject({ name: contactName, mobile: contactMobile, email: contactEmail }).partial();
const testOptions = z.strictObject({ source: text, provider: text, contact: contact.optional() }).prefault({});

/** How long a test waits for its turn behind other messages. */
const TEST_WAIT_MS = 15_000;
const UNTRIED = { state: "pending", attempts: 0, lastError: null, nextAttemptAt: null, deliveredAt: null } as const;

const refuse = (field: string, message: string) => invalid("INVALID_CONFIG", "request", [{ field, message }]);

async function readRecords(session: Session, filter: AlertFilter): Promise<AlertRecord[]> {
  const alerts = await readAlerts(session, filter);
  const known = [...(await readChannels(session))];
  const stored = await readDeliveries(
    session,
    alerts.map(({ id }) => id),
  );
  const tried = new Map(stored.map((delivery) => [`${delivery.alertId}/${delivery.channel}`, delivery]));
  return alerts.map(({ id, body, recordedAt, channels }) => ({
    ...parseAlert(body),
    deliveries: known.flatMap(([channel, { addedAt }]): Delivery[] => {
      const found = tried.get(`${id}/${channel}`);
      const owed = recordedAt >= addedAt - TRY_FOR_MS && (channels?.includes(channel) ?? true);
      if (!found) return owed ? [{ channel, ...UNTRIED }] : [];
      const { attempts, lastError, dueAt } = found;
      const state = found.state as Delivery["state"];
      const when = (wanted: Delivery["state"]) => (state === wanted ? new Date(dueAt) : null);
      return [{ channel, state, attempts, lastError, nextAttemptAt: when("pending"), deliveredAt: when("delivered") }];
    }),
  }));
}

class ChannelBusy extends Error {}

/** Resolves to what went wrong, or null. */
async function sendTest(sender: ChannelSender, alert: Alert): Promise<string | null> {
  const giveUpAt = performance.now() + TEST_WAIT_MS;
  const attempt = async () => {
    const { sent, waitMs } = await sender.turn(async () => ({ failures: [await sender.send(alert)] }));
    if (sent) return sent.failures[0]?.message ?? null;
    if (performance.now() + waitMs <= giveUpAt) throw new ChannelBusy();
    return `the channel is busy or resting for ${Math.ceil(waitMs / 1000)} s more`;
  };
  const often = { retries: Number.POSITIVE_INFINITY, minTimeout: 25, maxTimeout: 200 };
  return pRetry(attempt, { ...often, shouldRetry: ({ error }) => error instanceof ChannelBusy });
}

export function createAlerts(parts: {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  outbox: Outbox;
  /** Records the alerts that this process's own calls have reached. */
  flushCounts(): Promise<void>;
}): Alerts {
  const { database, config, recorder, outbox, flushCounts } = parts;
  return {
    async list(options) {
      const { type, ...filter } = parseConfig(listOptions, options, "options");
      await flushCounts();
      await keptAlive(recorder.flush());
      return database.read((session) => readRecords(session, { ...filter, types: type && [type] }));
    },

    async retry(id, channel) {
      parseConfig(z.object({ id: line(128), channel: text }), { id, channel }, "request");
      const channels = await database.write(async (session) => {
        const [alert] = await readRecords(session, { id, limit: 1 });
        if (!alert) throw refuse("id", "no alert has that id");
        const known = [...(await readChannels(session)).keys()];
        if (channel !== undefined && !known.includes(channel))
          throw refuse("channel", "no process has had that channel");
        const missed = alert.deliveries.filter(({ state }) => state !== "delivered").map(({ channel }) => channel);
        const own = alert.deliveries.map(({ channel }) => channel);
        const names = channel !== undefined ? [channel] : missed.length > 0 ? missed : own.length > 0 ? own : known;
        await queueAgain(session, alert.id, names);
        return names;
      });
      outbox.wake();
      return channels;
    },

    async test(channel, options) {
      const { source, provider, contact } = parseConfig(testOptions, options, "options");
      const senders = outbox.senders.filter(({ name }) => channel === undefined || name === channel);
      if (channel !== undefined && senders.length === 0) throw refuse("channel", "this process has no such channel");
      const scope = provider === undefined ? "source" : "provider";
      const name = provider ?? source;
      const entry = name === undefined ? { name: "verimux", fields: DEFAULTS.source } : config.rows[scope].get(name);
      if (!entry) throw refuse(scope, `no ${scope} has that name`);
      const fields = { ...entry.fields };
      fields.contactName = contact?.name ?? fields.contactName;
      fields.contactMobile = contact?.mobile ?? fields.contactMobile;
      fields.contactEmail = contact?.email ?? fields.contactEmail;
      const alert = recorder.compose({ type: "test", scope, entry: { name: entry.name, fields } });
      return Promise.all(
        senders.map(async (sender) => {
          const error = await sendTest(sender, alert);
          return { channel: sender.name, ok: error === null, error };
        }),
      );
    },
  };
}
