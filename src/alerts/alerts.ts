import { setTimeout as sleep } from "node:timers/promises";
import { z } from "zod";
import type { ConfigCache } from "../config/cache.js";
import { DEFAULTS, FIELD_SCHEMAS, line } from "../config/fields.js";
import { paging } from "../config/table.js";
import { addDeliveries, readAlerts, readChannels, readDeliveries } from "../store/alerts.js";
import type { Database } from "../store/database.js";
import type { Session } from "../store/session.js";
import { invalid, parseConfig } from "../validate.js";
import { ALERT_TYPES, type Alert, type AlertType, type Contact, parseAlert } from "./alert.js";
import type { Lane } from "./lane.js";
import { type Outbox, TRY_FOR_MS } from "./outbox.js";
import type { AlertRecorder } from "./recorder.js";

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

/** A stored alert, and how it stands with each channel that any process has had. */
export type AlertRecord = Alert & { deliveries: Delivery[] };

/** Filters and paging for `alerts.list`. */
export interface AlertListOptions {
  id?: string;
  type?: AlertType;
  scope?: "source" | "provider";
  name?: string;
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
   * Sends an alert again, with the same id: to the given channel, else to those that do not have it, or to all if
   * every one has. Any process with the channel does the sending. Resolves to the channels.
   */
  retry(id: string, channel?: string): Promise<string[]>;
  /** Sends a test alert now, through one of this process's channels or through all. It is not stored. */
  test(channel?: string, options?: AlertTestOptions): Promise<{ channel: string; ok: boolean; error: string | null }[]>;
}

const text = line(128).optional();
const listOptions = z
  .strictObject({
    id: text,
    type: z.enum(ALERT_TYPES).optional(),
    scope: z.enum(["source", "provider"]).optional(),
    name: text,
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

async function readRecords(session: Session, filter: Parameters<typeof readAlerts>[1]): Promise<AlertRecord[]> {
  const alerts = await readAlerts(session, filter);
  const channels = [...(await readChannels(session))];
  const stored = await readDeliveries(
    session,
    alerts.map(({ id }) => id),
  );
  const tried = new Map(stored.map((delivery) => [`${delivery.alertId}/${delivery.channel}`, delivery]));
  return alerts.map(({ id, body, recordedAt }) => ({
    ...parseAlert(body),
    deliveries: channels.flatMap(([channel, addedAt]): Delivery[] => {
      const found = tried.get(`${id}/${channel}`);
      if (!found) return recordedAt >= addedAt - TRY_FOR_MS ? [{ channel, ...UNTRIED }] : [];
      const { attempts, lastError, dueAt } = found;
      const state = found.state as Delivery["state"];
      const when = (wanted: Delivery["state"]) => (state === wanted ? new Date(dueAt) : null);
      return [{ channel, state, attempts, lastError, nextAttemptAt: when("pending"), deliveredAt: when("delivered") }];
    }),
  }));
}

/** Resolves to what went wrong, or null. */
async function prove(lane: Lane, alert: Alert): Promise<string | null> {
  const giveUpAt = performance.now() + TEST_WAIT_MS;
  let error: string | null = null;
  for (;;) {
    const { ours, waitMs } = await lane.turn({
      load: async () => alert,
      send: async () => [await lane.attempt((context) => lane.channel.send(alert, context))],
      save: async (_session, _alert, [failure]) => {
        error = failure?.message ?? null;
      },
    });
    if (ours) return error;
    if (performance.now() + waitMs > giveUpAt)
      return `the channel is busy or resting for ${Math.ceil(waitMs / 1000)} s more`;
    await sleep(Math.min(waitMs, 200));
  }
}

export function createAlerts(parts: {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  outbox: Outbox;
}): Alerts {
  const { database, config, recorder, outbox } = parts;
  return {
    async list(options) {
      const { type, ...filter } = parseConfig(listOptions, options, "options");
      await recorder.flush();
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
        const names = channel !== undefined ? [channel] : missed.length > 0 ? missed : known;
        const deliveries = names.map((name) => ({ alertId: alert.id, channel: name }));
        await addDeliveries(session, deliveries, { forMs: TRY_FOR_MS, again: true });
        return names;
      });
      outbox.wake();
      return channels;
    },

    async test(channel, options) {
      const { source, provider, contact } = parseConfig(testOptions, options, "options");
      const lanes = outbox.lanes.filter(({ name }) => channel === undefined || name === channel);
      if (channel !== undefined && lanes.length === 0) throw refuse("channel", "this process has no such channel");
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
        lanes.map(async (lane) => {
          const error = await prove(lane, alert);
          return { channel: lane.name, ok: error === null, error };
        }),
      );
    },
  };
}
