// The place is kept in the fragment, so the console works under any path, and views can be linked to.
import { setToken, update } from "./state.js";

export type Params = Record<string, string | number | undefined>;

export const queryOf = (params: Params) =>
  new URLSearchParams(
    Object.entries(params).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
  ).toString();

export function route(): { page: string; params: Record<string, string | undefined> } {
  const [, page = "", query = ""] = /^#\/(\w*)\??(.*)/.exec(location.hash) ?? [];
  return { page, params: Object.fromEntries(new URLSearchParams(query)) };
}

export const link = (page: string, params: Params = {}) => `#/${page}?${queryOf(params)}`.replace(/\?$/, "");

/** Changes the view's settings without adding a step to the back button. */
export function setParams(changes: Params): void {
  const { page, params } = route();
  history.replaceState(null, "", link(page, { ...params, ...changes }));
  update();
}

/** Changes a filter, which also goes back to the first page. */
export const narrow = (changes: Params) => setParams({ ...changes, page: undefined });

/** Moves a token out of the address bar, where it would be seen, bookmarked and passed on. */
export function takeToken(): void {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", link(""));
  setToken(token);
}
