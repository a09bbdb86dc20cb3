import querystring from "node:querystring";
import { ProviderError } from "../errors.js";
import { safeToken } from "../privacy.js";

/** Shorter values, such as `v2`, `json` or `Bearer`, are no keys, and turn up in ordinary codes and references. */
const MIN_LENGTH = 8;
const BETWEEN_WORDS = /[\s"&,;<=>]+/;
/** A path may hold a key, but its plain words, such as `verification`, turn up in a vendor's codes too. */
const NO_PLAIN_WORD = /\d|.{20}/;

/** What a request carried. */
interface SentRequest {
  /** With its whole query. */
  url: string;
  headers: Record<string, string>;
  /** The form's fields or the JSON. */
  values: unknown;
  /** A body that was given as text. */
  text: string | undefined;
  /** No secret, and a vendor may well make its reference from it. */
  requestId: string;
}

/** Every value in a request that could be a credential: nothing says which of them is. */
export function credentialsIn({ url, headers, values, text, requestId }: SentRequest): string[] {
  const found: string[] = [];
  function add(value: unknown): unknown {
    const word = typeof value === "number" ? String(value) : value;
    if (typeof word === "string" && word.length >= MIN_LENGTH && word !== requestId) found.push(word);
    return value;
  }
  for (const value of Object.values(headers)) {
    value.split(BETWEEN_WORDS).forEach(add);
    if (/^basic /i.test(value)) Buffer.from(value.slice(6), "base64").toString().split(":").forEach(add);
  }
  const { username, password, pathname, searchParams } = new URL(url);
  const inPath = pathname.split(/[/:;=]/).filter((part) => NO_PLAIN_WORD.test(part));
  for (const part of [username, password, ...inPath]) add(querystring.unescape(part));
  searchParams.forEach(add);
  text?.split(BETWEEN_WORDS).forEach(add);
  JSON.stringify(values, (_, value) => add(value));
  return found;
}

/** The answer, without a reference that echoes the request. */
export function safeAnswer(answer: unknown, secrets: () => unknown): unknown {
  const { reference }: { reference?: unknown } = Object(answer);
  if (typeof reference !== "string" && typeof reference !== "number") return answer;
  return safeToken(reference, secrets()) ? answer : { ...Object(answer), reference: undefined };
}

/** The failure, without a code or reference that echoes the request. */
export function safeFailure(error: ProviderError, secrets: () => unknown): ProviderError {
  if (error.code === undefined && error.reference === undefined) return error;
  const [code, reference] = [error.code, error.reference].map((token) => safeToken(token, secrets()));
  if (code === error.code && reference === error.reference) return error;
  return new ProviderError(error.kind, { ...error, code, reference });
}
