const TOKEN = /^[\w.:^+-]{1,64}$/;
const SEPARATORS = /[^a-z0-9]+/g;

/** Every string and number inside a value, however deeply nested. */
function leaves(value: unknown, found: string[], depth: number): string[] {
  if (typeof value === "string") found.push(value);
  else if (typeof value === "number" || typeof value === "bigint") found.push(String(value));
  else if (typeof value === "object" && value !== null && depth < 8 && !ArrayBuffer.isView(value)) {
    for (const inner of Object.values(value)) leaves(inner, found, depth + 1);
  }
  return found;
}

const squeeze = (text: string) => text.toLowerCase().replace(SEPARATORS, "");

function holds(token: string, squeezed: string, secret: string): boolean {
  // A token cannot hold a long text whole, and a one- or two-letter value turns up in any id by chance.
  if (secret.length > 128) return false;
  const plain = squeeze(secret);
  if (plain.length > 2 ? squeezed.includes(plain) : plain && token.toLowerCase().split(SEPARATORS).includes(plain)) {
    return true;
  }
  const bytes = Buffer.from(secret);
  if (bytes.length < 4) return false;
  // What base64 makes of a text depends on where in a group of three bytes it starts.
  const inBase64 = (skip: number) =>
    squeeze(bytes.toString("base64", skip, bytes.length - ((bytes.length - skip) % 3)));
  const encoded = [
    bytes.toString("hex"),
    ...(bytes.length < 6 ? [squeeze(bytes.toString("base64"))] : [0, 1, 2].map(inBase64)),
  ];
  return encoded.some((form) => form.length > 2 && squeezed.includes(form));
}

/**
 * A vendor's code or reference, if it is safe to keep: a short ASCII token that holds none of the values inside
 * `secrets` (the call's input, an adapter's credentials). Anything else is dropped whole, never scrubbed.
 */
export function safeToken(value: unknown, secrets: unknown): string | undefined {
  const token = typeof value === "number" ? String(value) : value;
  if (typeof token !== "string" || !TOKEN.test(token)) return undefined;
  const squeezed = squeeze(token);
  return leaves(secrets, [], 0).some((secret) => holds(token, squeezed, secret)) ? undefined : token;
}

const FRAME = /^ {4}at .*(:\d+:\d+\)?|\(<anonymous>\)|\(index \d+\))$/;

const standIns = new WeakSet<object>();

/** A stand-in for an error thrown by code that is not ours: its class, code and stack frames, but none of its text. */
export function withoutText(thrown: unknown, secrets?: unknown): Error {
  if (standIns.has(thrown as object)) return thrown as Error;
  const safe = new Error("message withheld, since it may hold personal data or credentials");
  standIns.add(safe);
  let frames: string[] = [];
  try {
    if (!(thrown instanceof Error)) throw thrown;
    safe.name = safeToken(thrown.constructor.name, secrets) ?? "Error";
    const code = "code" in thrown ? safeToken(thrown.code, secrets) : undefined;
    if (code && /^[A-Z][A-Z0-9_]+$/.test(code)) Object.assign(safe, { code });
    // The message comes first in a stack, and may itself contain lines that look like frames.
    const message = String(thrown.message);
    frames = String(thrown.stack)
      .split("\n")
      .filter((line) => FRAME.test(line) && !message.includes(line));
  } catch {
    // It is no error, or one of its getters threw.
  }
  safe.stack = [`${safe.name}: ${safe.message}`, ...frames].join("\n");
  return safe;
}
