import type { AlertRecorder, Draft } from "../../alerts/recorder.js";
import type { ConfigCache } from "../../config/cache.js";
import { OUTAGES_ROW, readHealthBody, writeHealth } from "../../store/health.js";
import type { Session } from "../../store/session.js";
import { newVersion, parseOutages } from "../sharing/exchange.js";
import { AT_LIMIT, type SourceCalls } from "./sources.js";
import { providersInUse } from "./status.js";

/** A source must stay down, or well again, for this long. Those that follow it meanwhile are told of with it. */
const SETTLE_MS = 10_000;
/** Or for this long, if it is told of together with one that has. */
const JOIN_MS = 1000;

export interface SourceAlertsContext {
  config: ConfigCache;
  recorder: AlertRecorder;
  dateOf(at: number): Date;
}

/** Raises `source_down` and `source_recovered`, once in the whole fleet. */
export class SourceAlerts {
  readonly #context: SourceAlertsContext;
  /** The sources whose state differs from what has been told, and since when this process has seen it so. */
  #changed = new Map<string, { calls: SourceCalls; at: number }>();

  constructor(context: SourceAlertsContext) {
    this.#context = context;
  }

  get isWaiting(): boolean {
    return this.#changed.size > 0;
  }

  /** `outages` has the sources that have been told of as down. */
  review(pooled: ReadonlyMap<string, SourceCalls>, outages: ReadonlyMap<string, number>, now: number): void {
    const { config, recorder } = this.#context;
    const before = this.#changed;
    this.#changed = new Map();
    let isDue = false;
    for (const [name, calls] of pooled) {
      if (calls.state !== (outages.has(name) ? "ok" : "down") || calls.code === AT_LIMIT) continue;
      // Whoever closes a source, or all its providers, knows of it.
      const source = config.rows.source.get(name);
      if (!source?.fields.open || providersInUse(config, source).length === 0) continue;
      const known = before.get(name);
      const at = known?.calls.state === calls.state ? known.at : now;
      this.#changed.set(name, { calls, at });
      isDue ||= now - at >= SETTLE_MS;
    }
    if (isDue) recorder.consider("sources", (session) => this.#decide(session));
  }

  /** By how things stand when the database can be reached, which may be much later. */
  async #decide(session: Session): Promise<Draft[]> {
    const { config, dateOf } = this.#context;
    const outages = parseOutages(await readHealthBody(session, OUTAGES_ROW));
    const now = performance.now();
    const untold = [...this.#changed].filter(([name, { calls }]) => outages.has(name) === (calls.state === "ok"));
    if (!untold.some(([, { at }]) => now - at >= SETTLE_MS)) return [];
    const drafts = untold.flatMap(([name, { calls, at }]): Draft[] => {
      const entry = config.rows.source.get(name);
      if (!entry || now - at < JOIN_MS) return [];
      const draft = { subject: `source\t${crypto.randomUUID()}`, scope: "source", entry } as const;
      if (outages.delete(name)) return [{ ...draft, type: "source_recovered" }];
      const since = dateOf(calls.sinceAt);
      outages.set(name, since.getTime());
      return [{ ...draft, type: "source_down", facts: { reason: calls.code, since } }];
    });
    const body = JSON.stringify([...outages].filter(([name]) => config.rows.source.has(name)));
    await writeHealth(session, [{ id: OUTAGES_ROW, version: newVersion(), body }]);
    return drafts;
  }
}
