import { useEffect, useState } from "preact/hooks";
import type { Failure, Wire } from "../protocol.js";
import { type Params, queryOf } from "./route.js";
import { BASE, notify, reload, state, update } from "./state.js";
import { t } from "./text.js";

const REFRESH_MS = 15_000;
const TIMEOUT_MS = 30_000;

export type Problem = Failure | { code: "UNREACHABLE"; message?: undefined; issues?: undefined };
export type Answer<T> = { data: Wire<T>; problem?: undefined } | { data?: undefined; problem: Problem };

async function request<T>(path: string, body?: object): Promise<Answer<T>> {
  const { token } = state;
  try {
    const response = await fetch(`${BASE}api/${path}`, {
      method: body ? "POST" : "GET",
      headers: {
        ...(token && { authorization: `Bearer ${token.replace(/[^!-~]/g, "?")}` }),
        ...(body && { "content-type": "application/json" }),
      },
      body: JSON.stringify(body),
      // Under no-referrer, a write's Origin would be "null", and could not be told from a foreign one.
      referrerPolicy: "same-origin",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
    const json = await response.json();
    if (response.ok) return { data: json };
    if (json.error.code === "WRONG_TOKEN" && token === state.token) update({ locked: true });
    return { problem: json.error.code ? json.error : { code: "UNREACHABLE" } };
  } catch {
    return { problem: { code: "UNREACHABLE" } };
  }
}

export const read = <T>(path: string, params: Params) => request<T>(`${path}?${queryOf(params)}`);

export async function write<T>(path: string, body: object): Promise<Answer<T>> {
  const answer = await request<T>(path, body);
  reload();
  return answer;
}

/** A write made with one click, whose outcome is told in a notice. */
export async function act(path: string, body: object, done: string): Promise<boolean> {
  const { problem } = await write(path, body);
  notify(problem ? describe(problem) : done, Boolean(problem));
  return !problem;
}

export function describe({ code, message }: Problem): string {
  switch (code) {
    case "UNREACHABLE":
    case "STORE_UNAVAILABLE":
    case "FORBIDDEN":
    case "CONFLICT":
    case "NOT_FOUND":
    case "WRONG_TOKEN":
      return t(code);
    default:
      return message;
  }
}

export interface Loaded<T> {
  /** The last that was read. It stays while a newer one loads, or cannot. */
  data?: Wire<T>;
  problem?: Problem;
  /** Whether `data` is for other parameters than those now asked for. */
  stale: boolean;
}

/** Reads now, after every write, and now and then while the page can be seen. */
export function useLoad<T>(path: string, params: Params = {}): Loaded<T> {
  const key = `${path}?${queryOf(params)}`;
  const [loaded, setLoaded] = useState<{ data?: Wire<T>; problem?: Problem; key?: string }>({});
  useEffect(() => {
    let wanted = true;
    let busy = false;
    async function load() {
      if (busy) return;
      busy = true;
      const { data, problem } = await request<T>(key);
      busy = false;
      if (!wanted) return;
      setLoaded((last) => (data ? { data, key } : problem?.code === "NOT_FOUND" ? { problem } : { ...last, problem }));
    }
    const refresh = () => document.hidden || load();
    load();
    const timer = setInterval(refresh, REFRESH_MS);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      wanted = false;
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [key, state.revision]);
  return { data: loaded.data, problem: loaded.problem, stale: loaded.key !== key };
}
