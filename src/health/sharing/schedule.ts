import { NEVER, type News } from "../types.js";
import type { ProviderView } from "../view.js";
import { MEMBER_MS } from "./verdict.js";

/** How often a process that makes calls writes with no news, and how often it reads while others make calls too. */
const HEARTBEAT_MS = 2000;
const READ_MS = 200;
/** Larger fleets slow down in proportion, so that the statements of all their processes stay the same. */
const FULL_SPEED_PROCESSES = 20;
/** The least time between two writes of one process. */
const WRITE_GAP_MS = 100;
/** A process counts as making calls for this long after its last. */
const CALLING_MS = 1500;

/** When one process writes its view and reads the others'. An idle one does neither, unless it is told of a change. */
export class SyncSchedule {
  /** How many other processes have made calls lately. */
  #others = 0;
  #isOwed = false;
  #news: News | undefined;
  #calledAt = NEVER;
  #writtenAt = NEVER;
  #readAt = NEVER;
  #writableAt = NEVER;

  get hasNews(): boolean {
    return this.#news !== undefined;
  }

  called(now: number): void {
    this.#calledAt = now;
    this.#isOwed = true;
  }

  /** There is something to write, with no haste. */
  owe(): void {
    this.#isOwed = true;
  }

  /** Makes what is unwritten due now. */
  hurry(): void {
    this.#writtenAt = this.#writableAt = NEVER;
  }

  count(others: ReadonlyMap<string, readonly ProviderView[]>, now: number): void {
    const isCalling = (views: readonly ProviderView[]) => views.some(({ wantedAt }) => wantedAt > now - MEMBER_MS);
    this.#others = [...others.values()].filter(isCalling).length;
  }

  tell(news: News): void {
    if (news === "change" || this.#others > 0) this.#news = this.#news === "change" ? "change" : news;
  }

  /** Whether something may be due at any moment. */
  isActive(now: number): boolean {
    return now - this.#calledAt < CALLING_MS || (this.hasNews && this.#writableAt <= now + WRITE_GAP_MS);
  }

  /** A write is followed by a read. */
  due(now: number): "write" | "read" | undefined {
    const slowdown = Math.max(1, this.#others / FULL_SPEED_PROCESSES);
    const isDue = this.#news !== undefined || now - this.#writtenAt >= HEARTBEAT_MS * slowdown;
    if (this.#hasUnwritten && isDue && now >= this.#writableAt) return "write";
    const readMs = this.#others > 0 ? READ_MS * slowdown : HEARTBEAT_MS;
    return now - this.#calledAt < CALLING_MS && now - this.#readAt >= readMs ? "read" : undefined;
  }

  /** Gives the news that the write carries. If it fails, pass that to `failed`. */
  writing(now: number): News | undefined {
    const news = this.#news;
    this.#news = undefined;
    this.#isOwed = false;
    this.#writtenAt = now;
    this.#writableAt = now + WRITE_GAP_MS;
    return news;
  }

  /** The database is away or read-only. */
  failed(news: News | undefined, now: number): void {
    if (news) this.tell(news);
    this.#writableAt = now + HEARTBEAT_MS;
  }

  reading(now: number): void {
    this.#readAt = now;
  }

  get #hasUnwritten(): boolean {
    return this.#news !== undefined || this.#isOwed;
  }
}
