import type { Alert, AlertType, Language } from "./alert.js";
import { WORDING, type Wording } from "./wording.js";

type Unworded = Omit<Alert, "message">;

/** The most names that one message lists. */
const MAX_NAMES = 10;

/** Line breaks, other control characters, and the marks that reorder the text around them. */
const CONTROLS = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\p{Cs}]+/gu;

/** Text from a row, on one line. */
export function flatten(text: string): string {
  return text.replace(CONTROLS, " ").trim();
}

/** Such as `2027-01-05 00:00`, which is how Swedish writes it. */
export function formatTime(time: Date, timeZone: string): string {
  return time.toLocaleString("sv-SE", { timeZone, dateStyle: "short", timeStyle: "short" });
}

export function eventName(type: AlertType, language: Language): string {
  return WORDING[language].events[type] ?? type;
}

function who({ scope, name, others, product }: Unworded, words: Wording): string {
  if (scope === "store") return words.store;
  if (others.length === 0) return words.row(scope, flatten(name), product && flatten(product));
  return words.sources([name, ...others.slice(0, MAX_NAMES - 1)].map(flatten), others.length + 1);
}

function what({ type, used, limit, unit, period, stranded, reason, others }: Unworded, words: Wording): string {
  if (type === "threshold" || type === "exhausted") {
    // Rounded down, so that 100% always means that nothing is left. Money is scaled first, since 0.29 * 100 < 29.
    const percent = limit ? Math.floor(Math.round(((used ?? 0) * 1e11) / limit) / 1e9) : 100;
    const usage =
      unit === "money"
        ? words.spending(used ?? 0, limit ?? 0, percent)
        : words.usage(used ?? 0, limit ?? 0, words.periods[period ?? "total"], percent);
    return type === "exhausted" ? usage + words.exhausted : usage;
  }
  if (type === "units_stranded") {
    return words.stranded(stranded ?? 0, unit === "money" ? words.budget : words.limits[period ?? "total"]);
  }
  // A process of a later release may have stored a type that this one has no words for.
  const state = (others.length > 0 && words.plurals[type]) || (words.states[type] ?? type);
  if (!reason) return state;
  const known = Object.hasOwn(words.reasons, reason) ? words.reasons[reason] : undefined;
  return state + words.because(known ?? flatten(reason));
}

function when({ period, at, since, resetsAt, runsOutAt, timeZone }: Unworded, words: Wording): string | undefined {
  const times = [
    since && words.since(formatTime(since, timeZone)),
    !period && words.seen(formatTime(at, timeZone)),
    runsOutAt && words.runsOut(formatTime(runsOutAt, timeZone)),
    resetsAt && words.resets(formatTime(resetsAt, timeZone)),
  ].filter(Boolean);
  return times.length > 0 ? times.join(words.comma) + words.bracket(timeZone) : undefined;
}

/** The command is there to be pasted into a shell, where a name must stay one word. */
function shellWord(text: string): string {
  return /^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$/u.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

function advice({ type, scope, name, reason }: Unworded, words: Wording): string | undefined {
  if (type === "units_stranded") return words.release(`verimux usage release ${scope} ${shellWord(flatten(name))}`);
  return type === "provider_down" && reason === "wrong_answers" ? words.checkAgain : undefined;
}

/** An alert as one line of plain text: who, what happened, when (in the row's time zone), and what to do. */
export function describeAlert(alert: Unworded, language: Language): string {
  const words = WORDING[language];
  const contact = flatten(alert.contact.name ?? "");
  const sentences = [
    who(alert, words) + what(alert, words),
    when(alert, words),
    advice(alert, words),
    contact && words.contact(contact),
  ];
  return (sentences.filter(Boolean).join(words.stop) + words.stop).trimEnd();
}
