import { noteHealth } from "../alerts/episodes.js";
import type { Outbox } from "../alerts/outbox.js";
import type { AlertRecorder } from "../alerts/recorder.js";
import type { ConfigCache } from "../config/cache.js";
import type { ErrorCode } from "../errors.js";
import type { Logger } from "../log.js";
import type { Database } from "../store/database.js";
import { Health, type HealthReport, type ProviderHealth } from "./health.js";

export interface FleetContext {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  outbox: Outbox;
  now: () => number;
  logger: Logger;
  serverless: boolean;
  /** The products that this process's adapter for each provider offers. Undefined for an admin. */
  offered: ReadonlyMap<string, readonly string[]> | undefined;
}

/** One provider's answer to an identity check. */
export interface GivenAnswer {
  readonly provider: string;
  readonly outcome: string;
  readonly ambiguous: boolean;
}

/** Health as the call path and the public API see it. Every `now` is monotonic. */
export class FleetHealth {
  readonly #health: Health;
  readonly #offered: FleetContext["offered"];

  constructor({ config, recorder, offered }: FleetContext) {
    this.#offered = offered;
    this.#health = new Health((change) => {
      const entry = config.rows.provider.get(change.provider);
      if (entry) noteHealth(recorder, change, entry);
    });
  }

  /** The same object every time. */
  of(provider: string, _product: string): ProviderHealth {
    return this.#health.of(provider);
  }

  /** Notes a call's first answer, and says whether to put it to a second provider. */
  answered(_source: string, _product: string, _answer: GivenAnswer, _now: number): boolean {
    return false;
  }

  /** Follows an answer for which a second opinion was wanted by anybody. `second` is undefined if none could be had. */
  compared(
    _source: string,
    _product: string,
    _first: GivenAnswer,
    _second: GivenAnswer | undefined,
    _now: number,
  ): void {}

  callEnded(_source: string, _result: "ok" | ErrorCode, _now: number): void {}

  reports(): HealthReport[] {
    return Array.from(this.#offered?.keys() ?? [], (name) => this.#health.of(name).report(performance.now()));
  }

  /** Brings the fleet's view up to date, for `explain`. */
  async refresh(): Promise<void> {}

  async start(): Promise<void> {}

  /** Stores what others should know: after each serverless call, and on `close()`. */
  async flush(): Promise<void> {}

  stop(): void {}
}
