/** Query or form fields. Those that are undefined are left out. */
export type Fields = Record<string, string | number | boolean | undefined>;

export const FORM = "application/x-www-form-urlencoded";

/** RFC 3986, which signatures need and every server reads: `encodeURIComponent` alone leaves `!'()*` as they are. */
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`);

export function encodeFields(fields: Fields): string {
  const pairs: string[] = [];
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) pairs.push(`${encode(name)}=${encode(String(value))}`);
  }
  return pairs.join("&");
}
