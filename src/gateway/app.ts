import type { IncomingMessage, ServerResponse } from "node:http";
import { setImmediate } from "node:timers/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type Context, Hono } from "hono";
import type { Verifier } from "../index.js";
import { bearerToken } from "../server/guards.js";
import { openApiDocument } from "./openapi.js";
import { type GatewayReply, HttpProblem, problemReply } from "./problem.js";
import { verify } from "./verify.js";

interface GatewayEnv {
  /** Both are there when a node:http server has the request. */
  Bindings: { incoming?: IncomingMessage; outgoing?: ServerResponse };
}

type GatewayContext = Context<GatewayEnv>;

const WRONG_KEY = new HttpProblem(
  "WRONG_KEY",
  'The key is missing, wrong or revoked. Send it as "Authorization: Bearer KEY".',
  {},
  { "www-authenticate": "Bearer" },
);

const json = (value: unknown): GatewayReply => ({
  status: 200,
  headers: { "content-type": "application/json" },
  body: JSON.stringify(value),
});

// Where the host's own Hono server has replaced `Response`, this one would be sent after all, unless it has been read.
void RESPONSE_ALREADY_SENT.body;

/** Writes to Node's own response where there is one, since a standard `Response` would halve the throughput. */
export function send({ status, headers, body }: GatewayReply, outgoing?: ServerResponse): Response {
  headers["cache-control"] = "no-store";
  if (!outgoing) return new Response(body, { status, headers });
  headers["content-length"] = `${Buffer.byteLength(body)}`;
  outgoing.writeHead(status, headers).end(body);
  return RESPONSE_ALREADY_SENT;
}

let turn: Promise<void> | undefined;

/**
 * Resolves once the event loop has read all that has arrived. By then a small body is there whole, and the requests of
 * one turn take each step together, which needs far less CPU time than taking them one by one.
 */
function endOfTurn(): Promise<void> {
  turn ??= setImmediate().then(() => {
    turn = undefined;
  });
  return turn;
}

export function createApp(verifier: Verifier): Hono<GatewayEnv> {
  /** A handler that runs only for a valid key, and for that key's source. */
  const withKey = (answer: (source: string, context: GatewayContext) => unknown) => async (context: GatewayContext) => {
    await endOfTurn();
    let reply: GatewayReply;
    try {
      const key = await verifier.keys.check(bearerToken(context.req.header("authorization")));
      reply = key ? json(await answer(key.source, context)) : problemReply(WRONG_KEY);
    } catch (error) {
      reply = problemReply(error);
    }
    return send(reply, context.env.outgoing);
  };

  const app = new Hono<GatewayEnv>();
  let document: GatewayReply | undefined;
  app.post(
    "/v1/verify",
    withKey((source, { req, env }) => verify(verifier, source, req, env.incoming)),
  );
  app.get(
    "/v1/usage",
    withKey((source) => verifier.usage.source(source)),
  );
  app.get("/healthz", ({ env }) => send(json({ status: "ok" }), env.outgoing));
  app.get("/openapi.json", ({ env }) => {
    document ??= json(openApiDocument());
    return send(document, env.outgoing);
  });
  app.notFound(
    withKey((_source, { req }) => {
      const allow = app.routes.find(({ path }) => path === req.path)?.method;
      if (allow) throw new HttpProblem("WRONG_METHOD", `This path takes only ${allow}.`, {}, { allow });
      throw new HttpProblem("NOT_FOUND", "The gateway has nothing here. GET /openapi.json lists what it has.");
    }),
  );
  return app;
}
