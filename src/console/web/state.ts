import type { Scope } from "../protocol.js";

export type PageLanguage = "en" | "zh";

export interface Editing {
  scope: Scope;
  /** Undefined for a new row. */
  name?: string;
  /** Earlier values to start from, when reverting. */
  restore?: Record<string, unknown>;
}

interface State {
  language: PageLanguage;
  token: string | null;
  /** The server has refused the token. */
  locked: boolean;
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

export const state: State = {
  language: (localStorage.getItem(LANGUAGE_KEY) ?? navigator.language).startsWith("zh") ? "zh" : "en",
  token: sessionStorage.getItem(TOKEN_KEY),
  locked: false,
  revision: 0,
  editing: null,
  notice: null,
};

let redraw = () => {};

export function onUpdate(listener: () => void): void {
  redraw = listener;
}

export function update(changes: Partial<State> = {}): void {
  Object.assign(state, changes);
  redraw();
}

export const reload = () => update({ revision: state.revision + 1 });

export function setLanguage(language: PageLanguage): void {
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
