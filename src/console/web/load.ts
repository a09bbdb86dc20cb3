// Keeps what is on the page up to date, and knows when it is not.
import { useEffect, useReducer, useState } from "preact/hooks";
import type { Wire } from "../protocol.js";
import { type ApiProblem, read } from "./api.js";
import { type Params, queryOf } from "./route.js";
import { state } from "./state.js";

/** For the first screen, which may be 5 s old at most. */
export const LIVE_MS = 2000;
const REFRESH_MS = 15_000;
/** How late a refresh may be before the page says so. */
const LATE_MS = 3000;

export interface Fetched<T> {
  /** The last that was read. It stays while a newer one loads, or cannot. */
  data?: Wire<T>;
  /** When `data` was true, by this browser's clock. */
  at?: number;
  everyMs: number | null;
  problem?: ApiProblem;
  /** Whether `data` is for other parameters than those now asked for. */
  stale: boolean;
}

interface FetchOptions<T> {
  /** Null for what is read only when it is asked for. */
  everyMs?: number | null;
  search?: Params;
  /** For data that is already some time old when it comes. */
  ageOf?(data: Wire<T>): number;
}

/** Everything that the page shows now. */
export const loads = new Set<Fetched<unknown>>();

export const isLate = ({ at, everyMs }: Fetched<unknown>) =>
  at !== undefined && everyMs !== null && Date.now() - at > everyMs + LATE_MS;

/** Whether the request itself is at fault, so that neither another try nor older data can help. */
export const isMistake = ({ code }: ApiProblem) => code === "NOT_FOUND" || code === "INVALID_CONFIG";

/** Reads now, after every write, and now and then while the page can be seen. */
export function useLoad<T>(path: string, params: Params = {}, options: FetchOptions<T> = {}): Fetched<T> {
  const { everyMs = REFRESH_MS, search, ageOf } = options;
  const key = `${path}?${queryOf({ ...params, ...search })}`;
  const [last, setLast] = useState<Pick<Fetched<T>, "data" | "at" | "problem"> & { key?: string }>({});
  useEffect(() => {
    let wanted = true;
    let busy = false;
    async function load() {
      if (busy) return;
      busy = true;
      const { data, problem } = await read<T>(path, params, search);
      busy = false;
      if (!wanted) return;
      if (problem) setLast((last) => (isMistake(problem) ? { problem } : { ...last, problem }));
      else setLast({ data, key, at: Date.now() - (ageOf?.(data) ?? 0) });
    }
    load();
    const refresh = () => document.hidden || everyMs === null || load();
    const timer = setInterval(refresh, everyMs ?? REFRESH_MS);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      wanted = false;
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [key, state.revision]);

  const loaded = { ...last, everyMs, stale: last.key !== key };
  useEffect(() => {
    loads.add(loaded);
    return () => void loads.delete(loaded);
  }, [last]);
  return loaded;
}

/** Draws the component again and again, for one that shows an age. */
export function useTicks(): void {
  const [, tick] = useReducer((count: number) => count + 1, 0);
  useEffect(() => {
    const timer = setInterval(() => tick(undefined), 500);
    return () => clearInterval(timer);
  }, []);
}
