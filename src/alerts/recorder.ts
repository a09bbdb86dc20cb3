import { setImmediate } from "node:timers";
import type { Entry } from "../config/row.js";
import type { Emitter } from "../events.js";
import type { Logger } from "../log.js";
import { FailureLog, Poller } from "../poller.js";
import { insertAlerts } from "../store/alerts.js";
import type { Scope } from "../store/config.js";
import type { Database } from "../store/database.js";
import { lock } from "../store/leases.js";
import type { Session } from "../store/session.js";
import type { Alert, AlertType, Language } from "./alert.js";
import { describeAlert } from "./message.js";

/** An alert that may be owed. */
export interface Draft {
  /** What it is about. Of all drafts with one subject, in all processes, one becomes an alert. */
  subject: string;
  keepUntil?: number;
  type: AlertType;
  scope: Scope;
  entry: Pick<Entry<Scope>, "name" | "fields">;
  facts?: Partial<Pick<Alert, "used" | "limit" | "period" | "threshold" | "resetsAt" | "runsOutAt" | "reason">>;
}

/** Runs under the alerts' lock. Gives the draft that is owed, if any, or asks to be run again later. */
export type Decision = (session: Session) => Promise<Draft | "later" | undefined> | Draft;

const NO_FACTS = {
  used: null,
  limit: null,
  period: null,
  threshold: null,
  resetsAt: null,
  runsOutAt: null,
  reason: null,
};
const RETRY_MS = 2000;

/** An alert as it was stored. */
export function reviveAlert(body: string): Alert {
  const alert = JSON.parse(body);
  for (const field of ["at", "resetsAt", "runsOutAt"]) alert[field] &&= new Date(alert[field]);
  return alert;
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
  readonly #poller: Poller;
  /** Kept until the database has them. A key holds at most one, so an outage cannot grow this without bound. */
  readonly #undecided = new Map<string, Decision>();

  constructor(context: RecorderContext) {
    this.#context = context;
    this.#poller = new Poller(RETRY_MS, new FailureLog(context.logger, "record alerts"), () => this.#decide());
  }

  compose({ type, scope, entry: { name, fields }, facts }: Omit<Draft, "subject">): Alert {
    const alert = {
      id: crypto.randomUUID(),
      type,
      scope,
      // SQL can give a row a longer name than is allowed, and the alert about that must still fit.
      name: [...name].slice(0, 64).join(""),
      ...NO_FACTS,
      ...facts,
      timeZone: fields.timeZone,
      contact: { name: fields.contactName, mobile: fields.contactMobile, email: fields.contactEmail },
      at: new Date(this.#context.now()),
    };
    return { ...alert, message: describeAlert(alert, this.#context.language) };
  }

  /** Inside a transaction whose locks cover the subjects. After the commit, pass the result to `announce`. */
  async insert(session: Session, drafts: readonly Draft[]): Promise<Alert[]> {
    const rows = drafts.map((draft) => {
      const alert = this.compose(draft);
      return { ...alert, alert, subject: draft.subject, keepUntil: draft.keepUntil ?? 0, body: JSON.stringify(alert) };
    });
    return (await insertAlerts(session, rows)).map(({ alert }) => alert);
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
    // Those of one moment share a transaction.
    setImmediate(() => void this.#poller.run());
  }

  flush(): Promise<void> {
    return this.#poller.run();
  }

  stop(): void {
    this.#poller.stop();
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
          else if (draft) alerts.push(...(await this.insert(session, [draft])));
        }
        return { alerts, postponed };
      },
      { timeoutMs: 2000 },
    );
    for (const [key, decision] of decisions) {
      if (!postponed.has(decision) && this.#undecided.get(key) === decision) this.#undecided.delete(key);
    }
    this.announce(alerts);
  }
}
