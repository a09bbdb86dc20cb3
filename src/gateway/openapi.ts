import { z } from "zod";
import { STATUSES } from "./problem.js";
import { RESPONSE_SCHEMAS, requestSchemas } from "./schemas.js";

const pathOf = (name: string) => `#/components/schemas/${name}`;
const requestName = (product: string) =>
  `${product.replace(/^./, (first) => first.toUpperCase()).replace("_", "")}Request`;

function componentSchemas() {
  const registry = z.registry<{ id: string }>();
  for (const [id, schema] of Object.entries(RESPONSE_SCHEMAS)) registry.add(schema, { id });
  for (const { product, schema } of requestSchemas) registry.add(schema, { id: requestName(product) });
  // As inputs, the elements are the texts that people type, and responses are free to gain fields.
  const { schemas } = z.toJSONSchema(registry, { io: "input", uri: pathOf });
  return Object.fromEntries(Object.entries(schemas).map(([name, { $id, $schema, ...schema }]) => [name, schema]));
}

const content = (name: keyof typeof RESPONSE_SCHEMAS, type = "application/json") => ({
  [type]: { schema: { $ref: pathOf(name) } },
});

const RETRY_AFTER = { "Retry-After": { description: "Seconds until there is room.", schema: { type: "integer" } } };

function problems(...statuses: number[]) {
  return Object.fromEntries(
    statuses.map((status) => {
      const codes = Object.entries(STATUSES).flatMap(([code, its]) => (its === status ? code : []));
      const response = { description: codes.join(", "), content: content("Problem", "application/problem+json") };
      return [status, status === 429 ? { ...response, headers: RETRY_AFTER } : response];
    }),
  );
}

const header = (name: string, description: string) => ({ name, in: "header", description, schema: { type: "string" } });

function verifyOperation() {
  const mapping = Object.fromEntries(requestSchemas.map(({ product }) => [product, pathOf(requestName(product))]));
  const schema = {
    oneOf: Object.values(mapping).map(($ref) => ({ $ref })),
    discriminator: { propertyName: "product", mapping },
  };
  return {
    operationId: "verify",
    summary: "Check that the elements belong to one person",
    parameters: [
      header("Idempotency-Key", "The same key within 24 hours gives the first call's result, and is paid for once."),
      header("traceparent", "The call's spans join this W3C trace."),
    ],
    requestBody: { required: true, content: { "application/json": { schema } } },
    responses: {
      200: { description: "A verdict, which may be a mismatch.", content: content("Result") },
      ...problems(400, 401, 403, 408, 413, 415, 422, 429, 431, 500, 502, 503, 504),
    },
  };
}

export function openApiDocument() {
  return {
    openapi: "3.1.0",
    info: { title: "verimux gateway", version: "1", description: "Identity checks. The key decides the source." },
    // Relative to this document, so that it holds behind a proxy and under any path.
    servers: [{ url: "." }],
    security: [{ key: [] }],
    paths: {
      "/v1/verify": { post: verifyOperation() },
      "/v1/usage": {
        get: {
          operationId: "usage",
          summary: "What the key's source has used",
          responses: {
            200: { description: "By the source's own calendar.", content: content("Usage") },
            ...problems(401, 403, 500, 503),
          },
        },
      },
      "/healthz": {
        get: {
          operationId: "health",
          summary: "Whether the gateway is alive",
          security: [],
          responses: { 200: { description: "It is, even if its database is away.", content: content("Health") } },
        },
      },
      "/openapi.json": {
        get: {
          operationId: "openApi",
          summary: "This document",
          security: [],
          responses: {
            200: { description: "OpenAPI 3.1.", content: { "application/json": { schema: { type: "object" } } } },
          },
        },
      },
    },
    components: { securitySchemes: { key: { type: "http", scheme: "bearer" } }, schemas: componentSchemas() },
  };
}
