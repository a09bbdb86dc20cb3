import { hash } from "node:crypto";
import { Hono } from "hono";
import { etag } from "hono/etag";
import { FILES } from "./generated/files.js";

const TYPES = { "console.js": "text/javascript", "console.css": "text/css", "icon.svg": "image/svg+xml" } as const;

/** Without an ETag, etag() would clone the response, and Node 20 cancels a body when its clone is collected. */
const headersOf = (type: string, body: string) => ({
  etag: `"${hash("sha256", body, "base64url")}"`,
  "content-type": `${type}; charset=utf-8`,
  "cache-control": "private, no-cache",
});

/** The path that the browser asked for, with any prefix that Express has stripped. */
export const wholePath = (request: Request, bindings: { incoming?: { originalUrl?: string } } | undefined) =>
  bindings?.incoming?.originalUrl?.split("?")[0] ?? new URL(request.url).pathname;

/** The page and its files. */
export function createPages() {
  const pages = new Hono<{ Bindings: NonNullable<Parameters<typeof wholePath>[1]> }>();
  // Some hosts add a final slash and others, such as Next.js, take it off. A redirect would loop with one of them,
  // so the page is served either way, with links to suit.
  pages.get("/", etag(), (context) => {
    const last = wholePath(context.req.raw, context.env).split("/").at(-1) ?? "";
    const folder = last && `./${last.replace(/["&<>]/g, encodeURIComponent)}/`;
    const page = FILES["index.html"].replace(/ (?:href|src)="/g, (attribute) => attribute + folder);
    return context.body(page, 200, headersOf("text/html", page));
  });
  for (const name of Object.keys(TYPES) as (keyof typeof TYPES)[]) {
    pages.get(`/${name}`, etag(), (context) => context.body(FILES[name], 200, headersOf(TYPES[name], FILES[name])));
  }
  return pages;
}
