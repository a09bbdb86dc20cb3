import { randomBytes } from "node:crypto";
import { z } from "zod";
import { BACKGROUND, type Database } from "../../store/database.js";
import { type HealthRow, OUTAGES_ROW, postNotice, readHealth, writeHealth } from "../../store/health.js";
import { NEVER } from "../types.js";
import { type ProviderView, providerView, type SourceView, sourceView } from "../view.js";
import { EVIDENCE_MS } from "./verdict.js";

/** A row is stamped before its commit, so it can turn up this much behind the clock. */
const COMMIT_LAG_MS = 10_000;
/** If the clocks move apart by more, one was set or this process was frozen, and all is read again. */
const CLOCK_JUMP_MS = 1000;
const SOURCES = "/sources";

const providersRow = z.array(providerView);
const sourcesRow = z.array(sourceView);
const outagesRow = z.array(z.tuple([z.string(), z.number()]));

export const newVersion = () => randomBytes(9).toString("base64url");

const shift = (at: number, byMs: number) => (at <= NEVER ? NEVER : Math.round(at + byMs));

/** A copy with every time on another clock. */
function shiftTimes<T>(value: T, byMs: number, isTime = false): T {
  if (typeof value === "number" && isTime) return shift(value, byMs) as T;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => shiftTimes(item, byMs, isTime)) as T;
  const copy = { ...value };
  for (const key in copy) copy[key] = shiftTimes(copy[key], byMs, key.endsWith("At"));
  return copy;
}

const shiftSources = (sources: readonly SourceView[], byMs: number) =>
  sources.map(([name, ok, failed, code, sinceAt, lastAt]): SourceView => {
    return [name, ok, failed, code, shift(sinceAt, byMs), shift(lastAt, byMs)];
  });

/** A row that this version cannot read tells it nothing. */
function parse<T>(schema: z.ZodType<T[]>, body: string): T[] {
  try {
    return schema.parse(JSON.parse(body));
  } catch {
    return [];
  }
}

/** The sources that have been told of as down, and since when by the calendar. */
export const parseOutages = (body = "[]") => new Map(parse(outagesRow, body));

/** Writes this process's rows and keeps a copy of the others'. Stored times are the database's, and those here monotonic. */
export class Exchange {
  /** By process. */
  readonly providers = new Map<string, readonly ProviderView[]>();
  readonly sources = new Map<string, readonly SourceView[]>();
  outages = parseOutages();
  /** When the latest read that worked began. */
  readAt = NEVER;
  readonly #known = new Map<string, { version: string; writtenAt: number }>();
  /** The database's clock less the monotonic one. */
  #offsetMs: number | undefined;

  constructor(
    private readonly database: Database,
    private readonly id: string,
  ) {}

  async read(): Promise<void> {
    const startedAt = performance.now();
    const withinMs = Math.min(startedAt - this.readAt + COMMIT_LAG_MS, EVIDENCE_MS);
    const known = [...this.#known]
      .filter(([id, { writtenAt }]) => id === OUTAGES_ROW || writtenAt > startedAt - withinMs - CLOCK_JUMP_MS)
      .map(([, { version }]) => version);
    const { now, rows } = await this.database.read((session) => readHealth(session, withinMs, known), BACKGROUND);

    // The database read its clock at some moment of the round trip, so each read narrows the offset down.
    const before = this.#offsetMs;
    const least = now - performance.now();
    const offsetMs = Math.min(Math.max(before ?? least, least), now + 1 - startedAt);
    this.#offsetMs = offsetMs;
    if (Math.abs(offsetMs - (before ?? offsetMs)) > CLOCK_JUMP_MS) {
      this.#forget(Number.POSITIVE_INFINITY);
      this.readAt = NEVER;
      return this.read();
    }
    for (const row of rows) this.#accept(row, row.writtenAt - offsetMs, offsetMs);
    this.#forget(startedAt - EVIDENCE_MS);
    this.readAt = startedAt;
  }

  async write(providers: readonly ProviderView[], sources: readonly SourceView[] | undefined, wakes: boolean) {
    if (this.#offsetMs === undefined) await this.read();
    const offsetMs = this.#offsetMs ?? 0;
    const rows = [{ id: this.id, version: newVersion(), body: JSON.stringify(shiftTimes(providers, offsetMs)) }];
    if (sources) {
      rows.push({
        id: this.id + SOURCES,
        version: newVersion(),
        body: JSON.stringify(shiftSources(sources, offsetMs)),
      });
    }
    await this.database.writeAlone(async (session) => {
      await writeHealth(session, rows);
      if (wakes) await postNotice(session);
    });
    for (const { id, version } of rows) this.#known.set(id, { version, writtenAt: performance.now() });
  }

  #accept({ id, version, body }: HealthRow, writtenAt: number, offsetMs: number): void {
    this.#known.set(id, { version, writtenAt });
    if (id.startsWith(this.id)) return;
    if (id === OUTAGES_ROW) this.outages = parseOutages(body);
    else if (id.endsWith(SOURCES)) this.sources.set(id, shiftSources(parse(sourcesRow, body), -offsetMs));
    else this.providers.set(id, shiftTimes(parse(providersRow, body), -offsetMs));
  }

  #forget(before: number): void {
    for (const [id, { writtenAt }] of this.#known) {
      if (writtenAt >= before || id === OUTAGES_ROW) continue;
      for (const copies of [this.#known, this.providers, this.sources]) copies.delete(id);
    }
  }
}
