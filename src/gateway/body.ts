// Hono's bodyLimit has no time limit, and the web stream that it reads costs more than all the rest of a request.
import type { IncomingMessage } from "node:http";
import { Readable } from "node:stream";
import type { HonoRequest } from "hono";
import { isJson } from "../server/guards.js";
import { HttpProblem, invalidField } from "./problem.js";

const MAX_BYTES = 16 * 1024;
const MAX_MS = 3000;

const TOO_LARGE = new HttpProblem("TOO_LARGE", "The body must be at most 16 KiB.");
const TOO_SLOW = new HttpProblem("TOO_SLOW", "The body must arrive within 3 s.", {}, { connection: "close" });
const CUT_OFF = new HttpProblem("ABORTED", "The client hung up.");
const NOT_JSON = new HttpProblem("NOT_JSON", "The body must be application/json, in UTF-8 and not compressed.");

/** Some names in GBK are valid UTF-8 too, and would be checked as other names. */
const OTHER_CHARSET = /;\s*charset\s*=(?!\s*"?utf-?8\b)/i;
const utf8 = new TextDecoder("utf-8", { fatal: true });

function readStream(stream: Readable): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const refuse = (problem: HttpProblem) => {
      clearTimeout(timer);
      stream.off("data", take).pause();
      reject(problem);
    };
    const take = (chunk: Buffer) => {
      size += chunk.length;
      if (size > MAX_BYTES) refuse(TOO_LARGE);
      else chunks.push(chunk);
    };
    const timer = setTimeout(refuse, MAX_MS, TOO_SLOW);
    stream.on("data", take);
    stream.on("error", () => refuse(CUT_OFF));
    stream.on("end", () => {
      clearTimeout(timer);
      resolve(Buffer.concat(chunks));
    });
  });
}

function readBytes({ raw }: HonoRequest, incoming?: IncomingMessage & { body?: unknown }): Buffer | Promise<Buffer> {
  if (!incoming) return readStream(Readable.from(raw.body ?? []));
  if (!incoming.readableEnded) return (incoming.complete && incoming.read()) || readStream(incoming);
  // A parser of the host's, such as `express.json()`, has read it.
  const { body = "" } = incoming;
  return Buffer.from(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
}

function parse(bytes: Buffer): Record<string, unknown> {
  if (bytes.length > MAX_BYTES) throw TOO_LARGE;
  let value: unknown;
  try {
    value = JSON.parse(utf8.decode(bytes));
  } catch {
    // The parser's own message quotes the body.
    throw invalidField("", "must be valid JSON, in UTF-8");
  }
  if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as Record<string, unknown>;
  throw invalidField("", "must be a JSON object", "wrong_type");
}

/** A request's JSON object. Throws an `HttpProblem` as soon as it is plain that there is none within the limits. */
export async function readJson(request: HonoRequest, incoming?: IncomingMessage): Promise<Record<string, unknown>> {
  const type = request.header("content-type") ?? "";
  const encoding = request.header("content-encoding") ?? "identity";
  if (!isJson(type) || OTHER_CHARSET.test(type) || encoding !== "identity") throw NOT_JSON;
  if (Number(request.header("content-length")) > MAX_BYTES) throw TOO_LARGE;
  return parse(await readBytes(request, incoming));
}
