// POST /v1/verify: from a request to a call.
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import { context, propagation, trace } from "@opentelemetry/api";
import type { HonoRequest } from "hono";
import type { ProductRequest, Verifier, VerifyResult } from "../index.js";
import { readJson } from "./body.js";
import { invalidField } from "./problem.js";
import { callFields } from "./schemas.js";

const hangUps = new WeakMap<Socket, AbortSignal>();

/** One signal for each connection, since making one for each request would cost as much as the call. */
function hangUpOf(socket: Socket): AbortSignal {
  if (socket.destroyed) return AbortSignal.abort();
  let signal = hangUps.get(socket);
  if (!signal) {
    const controller = new AbortController();
    socket.once("close", () => controller.abort());
    signal = controller.signal;
    hangUps.set(socket, signal);
  }
  return signal;
}

/** Runs `work` in the caller's trace, unless the host's own instrumentation has joined that already. */
function inTrace<T>(request: HonoRequest, work: () => T): T {
  const traceparent = request.header("traceparent");
  if (!traceparent) return work();
  const active = context.active();
  const traceId = trace.getSpanContext(active)?.traceId;
  if (traceId && traceparent.includes(traceId)) return work();
  return context.with(propagation.extract(active, { traceparent, tracestate: request.header("tracestate") }), work);
}

/** Removes them from the body, and checks them. */
function takeCallFields(fields: Record<string, unknown>) {
  const { subject, deadlineMs } = fields;
  if (subject === undefined && deadlineMs === undefined) return undefined;
  delete fields.subject;
  delete fields.deadlineMs;
  const { data, error } = callFields.safeParse({ subject, deadlineMs });
  const [issue] = error?.issues ?? [];
  if (issue) throw invalidField(issue.path.join("."), issue.message);
  return data;
}

export async function verify(
  verifier: Verifier,
  source: string,
  request: HonoRequest,
  incoming: IncomingMessage | undefined,
): Promise<VerifyResult> {
  const fields = await readJson(request, incoming);
  if ("source" in fields) throw invalidField("source", "cannot be given, since the key decides it");
  const given = takeCallFields(fields);
  fields.source = source;
  const options = {
    signal: incoming ? hangUpOf(incoming.socket) : request.raw.signal,
    subject: given?.subject ?? undefined,
    deadlineMs: given?.deadlineMs ?? undefined,
    // Some clients put it in quotes, as a structured header has them.
    idempotencyKey: request.header("idempotency-key")?.replace(/^"(.+)"$/, "$1"),
  };
  // verify() checks the product and its elements, and refuses any other field.
  return inTrace(request, () => verifier.verify(fields as ProductRequest, options));
}
