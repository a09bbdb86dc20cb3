import type { IncomingMessage, ServerResponse } from "node:http";
import type { Reply, WireRequest } from "./protocol.js";

function bodyFields(type: string, text: string): object {
  if (type.startsWith("application/x-www-form-urlencoded")) return Object.fromEntries(new URLSearchParams(text));
  try {
    return type.startsWith("application/json") ? JSON.parse(text) : {};
  } catch {
    return {};
  }
}

export function wireRequest({ method = "", url = "", headers }: IncomingMessage, text: string): WireRequest {
  const [path = "", ...search] = url.split("?");
  const query = new URLSearchParams(search.join("?"));
  const fields = { ...Object.fromEntries(query), ...bodyFields(headers["content-type"] ?? "", text) };
  return { method, path, query, headers, text, fields };
}

export function writeReply(response: ServerResponse, { status = 200, headers, body = "" }: Reply): void {
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const type = typeof body === "string" ? "text/html" : "application/json";
  response.writeHead(status, {
    "content-type": `${type}; charset=utf-8`,
    "content-length": Buffer.byteLength(text),
    ...headers,
  });
  response.end(text);
}
