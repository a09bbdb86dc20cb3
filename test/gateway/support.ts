import { once } from "node:events";
import { connect } from "node:net";
import { dereference } from "@readme/openapi-parser";
import Ajv from "ajv/dist/2020.js";
import addFormats from "ajv-formats";
import { startGateway } from "verimux/gateway";
import { expect, onTestFinished } from "vitest";
import { PERSON, setUp, stub } from "../support/verifier.js";

export const BODY = { product: "id_2", ...PERSON };

const ajv = addFormats(new Ajv({ strict: false }));
export const errorsOf = (schema, value) => (ajv.validate(schema, value) ? [] : ajv.errors);

/** The document lets responses gain fields. The tests do not, so that none goes undocumented. */
const closed = (_key, value) => (value?.properties ? { ...value, additionalProperties: false } : value);
let document;

async function expectDocumented(url, path, method, { status, headers, json }) {
  document ??= JSON.parse(JSON.stringify(await dereference(await (await fetch(`${url}/openapi.json`)).json()), closed));
  const operation = document.paths[path.split("?")[0]]?.[method.toLowerCase()];
  const schema = operation
    ? operation.responses[status].content[headers.get("content-type")].schema
    : document.components.schemas.Problem;
  expect(errorsOf(schema, json)).toEqual([]);
}

/** A client that checks every response against the OpenAPI document. With a body it posts. */
export function clientOf(url, key) {
  async function ask(path, { body, headers, method = body === undefined ? "GET" : "POST", signal } = {}) {
    const response = await fetch(url + path, {
      method,
      signal,
      headers: { authorization: `Bearer ${key}`, "content-type": "application/json", ...headers },
      body: typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body),
    });
    const text = await response.text();
    const json = JSON.parse(text);
    const { status } = response;
    const reply = { status, headers: response.headers, text, json, brief: `${status} ${json.outcome ?? json.code}` };
    await expectDocumented(url, path, method, reply);
    return reply;
  }
  return { ask, post: (body = BODY, headers = {}) => ask("/v1/verify", { body, headers }) };
}

export async function openGateway(verifier, key) {
  const gateway = await startGateway(verifier, { port: 0 });
  onTestFinished(() => gateway.close());
  return { ...gateway, ...clientOf(gateway.url, key) };
}

/** A gateway for the source `shop`, which has the provider A and a key. */
export async function setUpGateway(options, kind = "sqlite") {
  const world = await setUp(kind, { jobs: false, secret: "a secret", providers: { A: stub() }, ...options });
  const { id, key } = await world.verifier.keys.create("shop");
  return { ...world, id, key, ...(await openGateway(world.verifier, key)) };
}

/** The head of a POST /v1/verify, with these further header lines. */
export const headOf = (key, ...lines) =>
  ["POST /v1/verify HTTP/1.1", "Host: localhost", `Authorization: Bearer ${key}`, "Content-Type: application/json"]
    .concat(lines, "", "")
    .join("\r\n");

/** Writes `text` to a socket, and then a space every 200 ms if it is to trickle. Gives the status and the code. */
export async function sendRaw(url, text, { trickle } = {}) {
  const socket = connect(new URL(url).port, "127.0.0.1").on("error", () => {});
  socket.write(text);
  const timer = trickle && setInterval(() => socket.write(" "), 200);
  const reply = String((await once(socket, "data"))[0]);
  clearInterval(timer);
  socket.destroy();
  const { outcome, code, status } = JSON.parse(reply.split("\r\n\r\n")[1]);
  return `${reply.split(" ")[1]} ${outcome ?? code ?? status}`;
}

/** Makes an adapter wait. `reached` resolves to its context, and `release` lets it answer. */
export function hold(adapter) {
  const held = {};
  held.reached = new Promise((reached) => {
    adapter.answer = (_input, context) =>
      new Promise((answer) => {
        held.release = () => answer({ outcome: "match" });
        reached(context);
      });
  });
  return held;
}
