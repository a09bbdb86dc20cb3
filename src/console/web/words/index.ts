import { CALL_WORDS } from "./calls.js";
import { EDITOR_WORDS } from "./editor.js";
import { FRAME_WORDS } from "./frame.js";
import { LOG_WORDS } from "./logs.js";
import { ROW_WORDS } from "./rows.js";
import { STATUS_WORDS } from "./status.js";

/** Every text on the pages: English, then Chinese. A key such as `outcome match` words a name from the server. */
export const WORDS = {
  ...FRAME_WORDS,
  ...STATUS_WORDS,
  ...ROW_WORDS,
  ...EDITOR_WORDS,
  ...CALL_WORDS,
  ...LOG_WORDS,
} satisfies Record<string, readonly [string, string]>;

/** The names of one kind that have words, such as all outcomes. */
export const namesOf = (kind: string) =>
  Object.keys(WORDS).flatMap((key) => (key.startsWith(`${kind} `) ? key.slice(kind.length + 1) : []));
