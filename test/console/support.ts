import { once } from "node:events";
import { createServer, request } from "node:http";
import { text } from "node:stream/consumers";
import { startConsole } from "verimux/console";
import { onTestFinished } from "vitest";
import { eventually, setUp } from "../support/verifier.js";

export const TOKEN = "a-token-for-the-tests";

/** A plain HTTP client, which unlike `fetch` sends any header. With a body it posts; `headers` win over the defaults. */
export async function send(url, { body, headers, method = body === undefined ? "GET" : "POST" } = {}) {
  const all = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json", ...headers };
  const sent = request(url, { method, headers: Object.fromEntries(Object.entries(all).filter(([, value]) => value)) });
  const [response] = await once(sent.end(typeof body === "object" ? JSON.stringify(body) : body), "response");
  const content = await text(response);
  const json = response.headers["content-type"]?.includes("json") ? JSON.parse(content) : undefined;
  return { status: response.statusCode, headers: response.headers, text: content, json };
}

export async function start(admin, options) {
  const running = await startConsole(admin, { port: 0, token: TOKEN, ...options });
  onTestFinished(() => running.close());
  const base = new URL("/", running.url).href;
  return { ...running, base, api: (path, body, headers) => send(`${base}api/${path}`, { body, headers }) };
}

/** A verifier with the source `shop`, and a console on it. */
export async function setUpConsole(options, kind = "sqlite") {
  const world = await setUp(kind, { jobs: false, ...options });
  // SQLite cannot give the lock while this very process is in the middle of a write.
  const sql = (statement) => eventually(() => world.database.sql(statement), 20_000);
  return { ...world, sql, ...(await start(world.verifier)) };
}

/** A server of the host's own. Resolves to its origin. */
export async function serve(handler) {
  const server = createServer(handler);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return `http://127.0.0.1:${server.address().port}`;
}

export const manySources = (count) =>
  Array.from({ length: count }, (_, index) => ({ name: `app-${String(index).padStart(5, "0")}`, weights: "A:1,B:3" }));
