import { type Alerts, createAlerts } from "../alerts/alerts.js";
import { createTable } from "../config/editor.js";
import type { Table } from "../config/table.js";
import type { Events } from "../events.js";
import { createJobsAdmin } from "../jobs/status.js";
import type { JobsAdmin } from "../jobs/types.js";
import type { Usage } from "../limits/usage.js";
import { Database } from "../store/database.js";
import { databaseUrl } from "../store/url.js";
import { parseConfig } from "../validate.js";
import { Core } from "./core.js";
import { type Explanation, explain } from "./explain.js";
import { type AdminOptions, adminOptions } from "./options.js";

/** Everything but making calls. A router and a verifier are admins too. */
export interface Admin extends AsyncDisposable {
  readonly sources: Table<"source">;
  readonly providers: Table<"provider">;
  readonly usage: Usage;
  readonly alerts: Alerts;
  readonly jobs: JobsAdmin;
  /** Who would get a source's next call, each provider's share, and why any is out. It calls no vendor. */
  explain(source: string, options?: { stickyKey?: string }): Promise<Explanation>;
  /** Returns a function that removes the listener. */
  on<E extends keyof Events>(event: E, listener: (event: Events[E]) => unknown): () => void;
  /** Lets calls under way finish, stores their counts, and disconnects. It may be called more than once. */
  close(): Promise<void>;
}

export function adminOf(core: Core): Admin {
  let closing: Promise<void> | undefined;
  const close = () => {
    closing ??= core.close();
    return closing;
  };
  return {
    sources: createTable("source", core),
    providers: createTable("provider", core),
    usage: core.usage,
    alerts: createAlerts(core),
    jobs: createJobsAdmin(core.database),
    explain: (source, options) => explain(core, source, options),
    on: (event, listener) => core.events.on(event, listener),
    close,
    [Symbol.asyncDispose]: close,
  };
}

/** Opens the database for tools and scripts that have no adapters. It makes no calls and takes no jobs. */
export async function createAdmin(options: AdminOptions = {}): Promise<Admin> {
  const settings = parseConfig(adminOptions, options, "options");
  const core = new Core(await Database.from(databaseUrl(settings.database)), settings);
  await core.start();
  return adminOf(core);
}
