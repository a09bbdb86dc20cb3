import type { Translated } from "../../fields/index.js";
import type { RowScope } from "../../index.js";

export interface Editing {
  scope: RowScope;
  /** Undefined for a new row. */
  name?: string;
  /** Whose a new offer is. */
  provider?: string;
  /** When reverting: the earlier values of the fields that changed, and the whole row in case it is gone. */
  restore?: { changed: object; whole: object };
}

interface PageState {
  language: keyof Translated;
  token: string | null;
  /** The server has refused the token. */
  locked: boolean;
  /** The host lets this user look, but not write. */
  viewer: boolean;
  /** Goes up with every write, so that what is shown is read again. */
  revision: number;
  editing: Editing | null;
  notice: { text: string; bad?: boolean } | null;
}

/** Where the console is mounted, with the final slash that the page's own address may lack. */
export const BASE = new URL(".", import.meta.url).pathname;

// A host may mount several consoles on one site.
const TOKEN_KEY = `verimux.token:${BASE}`;
const LANGUAGE_KEY = "verimux.language";

export const state: PageState = {
  language: (localStorage.getItem(LANGUAGE_KEY) ?? navigator.language).startsWith("zh") ? "zh" : "en",
  token: sessionStorage.getItem(TOKEN_KEY),
  locked: false,
  viewer: false,
  revision: 0,
  editing: null,
  notice: null,
};

let redraw = () => {};

export function onUpdate(listener: () => void): void {
  redraw = listener;
}

export function update(changes: Partial<PageState> = {}): void {
  Object.assign(state, changes);
  redraw();
}

export const reload = () => update({ revision: state.revision + 1 });

export function setLanguage(language: keyof Translated): void {
  localStorage.setItem(LANGUAGE_KEY, language);
  update({ language });
}

export function setToken(token: string): void {
  sessionStorage.setItem(TOKEN_KEY, token);
  update({ token, locked: false, revision: state.revision + 1 });
}

export function notify(text: string, bad = false): void {
  const notice = { text, bad };
  update({ notice });
  setTimeout(() => state.notice === notice && update({ notice: null }), bad ? 12_000 : 5000);
}
