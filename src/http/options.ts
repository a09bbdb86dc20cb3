import { z } from "zod";

/** An http or https URL. The message never repeats it, since a URL may hold a credential. */
export const httpUrl = z.url({ protocol: /^https?$/, error: "must be a URL that starts with http:// or https://" });

/** A vendor's base URL, without its last slash. */
export const endpoint = httpUrl
  .refine((url) => !/[?#]/.test(url), "must be a base URL, with no query or fragment")
  .transform((url) => url.replace(/\/+$/, ""));

/** A key, secret or token. The line break that a secrets file leaves at its end is dropped. */
export const credential = z
  .string({ error: ({ input }) => (input === undefined ? "is missing" : "must be a string") })
  .trim()
  .min(1, "is empty")
  .max(8192, "is longer than 8192 characters")
  .regex(/^[\x21-\x7e]*$/, "must be printable ASCII with no spaces");
