import { Batcher } from "../batcher.js";
import type { Emitter } from "../events.js";
import { channelsOf } from "../fields/parse.js";
import type { Logger } from "../log.js";
import { FailureLog } from "../poller.js";
import { insertAlerts } from "../store/alerts.js";
import type { Database } from "../store/database.js";
import { insertDelivered } from "../store/deliveries.js";
import { lock } from "../store/leases.js";
import type { Session } from "../store/session.js";
import type { Alert, Language } from "./alert.js";
import { composeAlert, type Draft, mergeSources } from "./draft.js";
import type { Outbox } from "./outbox.js";

export type { Draft };

/** Runs under the alerts' lock. Gives the drafts that are owed, if any, or asks to be run again later. */
export type Decision = (session: Session) => Promise<Draft | Draft[] | "later" | undefined> | Draft | Draft[];

/** How soon a decision that was put off is asked again. */
const LATER_MS = 2000;

function rowOf({ subject, keepUntil = 0, entry }: Draft, alert: Alert) {
  return {
    ...alert,
    alert,
    subject,
    keepUntil,
    channels: channelsOf(entry.fields.channels),
    body: JSON.stringify(alert),
  };
}

export interface RecorderContext {
  database: Database;
  now: () => number;
  logger: Logger;
  events: Emitter;
  language: Language;
}

/** Stores each alert once across all processes. */
export class AlertRecorder {
  readonly #context: RecorderContext;
  readonly #batcher: Batcher;
  #later: NodeJS.Timeout | undefined;
  /** Kept until the database has them. A key holds at most one, so an outage cannot grow this without bound. */
  readonly #undecided = new Map<string, Decision>();

  constructor(context: RecorderContext) {
    this.#context = context;
    this.#batcher = new Batcher(() => this.#decide(), new FailureLog(context.logger, "record alerts"));
  }

  compose(draft: Omit<Draft, "subject">): Alert {
    return composeAlert(draft, this.#context.now(), this.#context.language);
  }

  /** Inside a transaction whose locks cover the subjects. After the commit, pass the result to `announce`. */
  async insert(session: Session, drafts: readonly Draft[]): Promise<Alert[]> {
    const rows = mergeSources(drafts).map((draft) => rowOf(draft, this.compose(draft)));
    return (await insertAlerts(session, rows)).map(({ alert }) => alert);
  }

  /**
   * Sends an alert straight to this process's channels, with no database, and stores it once that is back.
   * Resolves when every channel has had its first try, so that an alert raised after that is stored after this one.
   */
  async sendDirect(draft: Draft, outbox: Pick<Outbox, "sendDirect">): Promise<void> {
    const alert = this.compose(draft);
    this.announce([alert]);
    const stored = new AbortController();
    const delivered = await outbox.sendDirect(alert, stored.signal);
    this.consider(draft.subject, async (session) => {
      const [fresh] = await insertAlerts(session, [rowOf(draft, alert)]);
      stored.abort();
      if (fresh) await insertDelivered(session, alert.id, delivered);
      return undefined;
    });
  }

  announce(alerts: readonly Alert[]): void {
    for (const alert of alerts) {
      this.#context.logger.warn({ alert }, alert.message);
      this.#context.events.emit("alert", alert);
    }
  }

  /** Records in the background, trying until the database is there. It replaces an undecided one with the same key. */
  consider(key: string, decision: Decision): void {
    this.#undecided.delete(key);
    this.#undecided.set(key, decision);
    this.#batcher.schedule();
  }

  /** Resolves once everything so far is decided, or a try has failed. */
  flush(): Promise<void> {
    if (this.#undecided.size > 0) this.#batcher.schedule();
    return this.#batcher.flush();
  }

  stop(): void {
    this.#batcher.stop();
    clearTimeout(this.#later);
  }

  async #decide(): Promise<void> {
    const decisions = [...this.#undecided];
    if (decisions.length === 0) return;
    const { alerts, postponed } = await this.#context.database.write(
      async (session) => {
        await lock(session, "alerts");
        const alerts: Alert[] = [];
        const postponed = new Set<Decision>();
        for (const [, decision] of decisions) {
          const draft = await decision(session);
          if (draft === "later") postponed.add(decision);
          else if (draft) alerts.push(...(await this.insert(session, [draft].flat())));
        }
        return { alerts, postponed };
      },
      { timeoutMs: 2000 },
    );
    for (const [key, decision] of decisions) {
      if (!postponed.has(decision) && this.#undecided.get(key) === decision) this.#undecided.delete(key);
    }
    clearTimeout(this.#later);
    if (postponed.size > 0) this.#later = setTimeout(() => this.#batcher.schedule(), LATER_MS).unref();
    this.announce(alerts);
  }
}
