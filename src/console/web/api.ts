import type { Failure, Wire } from "../protocol.js";
import { type Params, queryOf } from "./route.js";
import { BASE, notify, reload, state, update } from "./state.js";
import { issueText, t } from "./text.js";

const TIMEOUT_MS = 30_000;

export type ApiProblem = Failure | { code: "UNREACHABLE" | "LOGIN_ENDED"; message?: undefined; issues?: undefined };
export type ApiAnswer<T> = { data: T; problem?: undefined } | { data?: undefined; problem: ApiProblem };

interface ApiRequest {
  body?: object;
  /** Values that must stay out of the address. */
  search?: Params;
  redirect?: RequestRedirect;
}

const send = (path: string, { body, search, redirect }: ApiRequest) =>
  fetch(`${BASE}api/${path}`, {
    method: body ? "POST" : "GET",
    headers: {
      ...(state.token && { authorization: `Bearer ${state.token.replace(/[^!-~]/g, "?")}` }),
      ...(body && { "content-type": "application/json" }),
      ...(search && { "verimux-search": queryOf(search) }),
    },
    body: JSON.stringify(body),
    redirect,
    // Under no-referrer, a write's Origin would be "null", and could not be told from a foreign one.
    referrerPolicy: "same-origin",
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });

/** The console's own error; or else the host's answer, which is a refusal or its login page if the login has ended. */
async function problemOf(response: Response): Promise<ApiProblem> {
  const failure: Partial<Failure> | undefined = (await response.json().catch(() => null))?.error;
  if (failure?.code === "WRONG_TOKEN") return failure as Failure;
  const refused =
    response.status === 401 || (response.status === 403 && !/^(WRONG_HOST|CROSS_SITE)$/.test(`${failure?.code}`));
  if (refused || response.ok || response.redirected) return { code: "LOGIN_ENDED" };
  return failure?.code && failure.message ? (failure as Failure) : { code: "UNREACHABLE" };
}

async function request<T>(path: string, options: ApiRequest = {}): Promise<ApiAnswer<T>> {
  const { token } = state;
  try {
    const response = await send(path, options);
    const type = response.headers.get("content-type") ?? "";
    if (response.ok && type.includes("json")) return { data: await response.json() };
    if (response.ok && type.includes("csv")) return { data: (await response.blob()) as T };
    const problem = await problemOf(response);
    if (problem.code === "WRONG_TOKEN" && token === state.token) update({ locked: true });
    return { problem };
  } catch (error) {
    // A redirect to another site's login page fails as a lost connection does, unless it is left unfollowed.
    const probe = error instanceof TypeError ? await send("status", { redirect: "manual" }).catch(() => null) : null;
    return { problem: { code: probe?.type === "opaqueredirect" ? "LOGIN_ENDED" : "UNREACHABLE" } };
  }
}

export const read = <T>(path: string, params: Params = {}, search?: Params) =>
  request<Wire<T>>(`${path}?${queryOf(params)}`, { search });

/** Somebody who is refused a write, but may still read, is a viewer. */
async function post<T>(path: string, body: object): Promise<ApiAnswer<Wire<T>>> {
  const answer = await request<Wire<T>>(path, { body });
  const viewer = answer.problem?.code === "LOGIN_ENDED" && !(await read("status")).problem;
  if (viewer || !answer.problem) update({ viewer });
  return viewer ? { problem: { code: "FORBIDDEN", message: "" } } : answer;
}

/** Resolves to why this user cannot write now, if they cannot. */
export const checkAccess = async () => (await post("may-write", {})).problem;

export async function write<T>(path: string, body: object): Promise<ApiAnswer<Wire<T>>> {
  const answer = await post<T>(path, body);
  reload();
  return answer;
}

/** A write made with one click, whose outcome is told in a notice. */
export async function act(path: string, body: object, done: string): Promise<boolean> {
  const { problem } = await write(path, body);
  notify(problem ? describe(problem) : done, Boolean(problem));
  return !problem;
}

/** A link could not carry the token, so the file is fetched. */
export async function download(path: string, params: Params, name: string): Promise<void> {
  const { data, problem } = await request<Blob>(`${path}?${queryOf(params)}`);
  if (problem) return notify(describe(problem), true);
  const href = URL.createObjectURL(data);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

export function describe({ code, message, issues }: ApiProblem): string {
  switch (code) {
    case "UNREACHABLE":
    case "LOGIN_ENDED":
    case "STORE_UNAVAILABLE":
    case "SHUT_DOWN":
    case "FORBIDDEN":
    case "CONFLICT":
    case "NOT_FOUND":
    case "WRONG_TOKEN":
    case "INTERNAL":
      return t(code);
    case "UNKNOWN_SOURCE":
      return t("NOT_FOUND");
    default:
      return issues?.map(issueText).join("; ") ?? message;
  }
}
