import type { Alerts } from "./alerts/alerts.js";
import type { Offers, Table } from "./config/table.js";
import type { Events } from "./events.js";
import type { HealthReport, Status } from "./health/index.js";
import type { Balancing, Jobs, JobsAdmin } from "./jobs/index.js";
import type { Keys } from "./keys/index.js";
import type { CounterUsage } from "./limits/usage.js";
import type { Calls, LedgerUsage } from "./records/records.js";
import type { ExplainOptions, Explanation } from "./routing/explain.js";

/** What all processes together have used. */
export interface Usage extends CounterUsage, LedgerUsage {}

/** Everything but making calls. A router and a verifier are admins too. */
export interface Admin extends AsyncDisposable {
  readonly sources: Table<"source">;
  readonly providers: Table<"provider">;
  readonly offers: Offers;
  readonly keys: Keys;
  readonly usage: Usage;
  readonly calls: Calls;
  readonly alerts: Alerts;
  readonly jobs: JobsAdmin;
  /** What is happening to the callers of all processes. It answers with the database away. */
  status(): Promise<Status>;
  /** Who would get a source's next call, each provider's share, and why any is out. It calls no vendor. */
  explain(source: string, options?: ExplainOptions): Promise<Explanation>;
  /** Returns a function that removes the listener. */
  on<E extends keyof Events>(event: E, listener: (event: Events[E]) => unknown): () => void;
  /** Lets calls under way finish, stores their counts, and disconnects. It may be called more than once. */
  close(): Promise<void>;
}

/** What a router and a verifier share. */
export interface Service extends Admin {
  readonly jobs: Jobs;
  readonly balance: Balancing;
  /** What this process has learnt about each of its providers. */
  health(): HealthReport[];
}
