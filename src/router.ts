import { z } from "zod";
import type { Service } from "./api.js";
import type { CallRequest, ProductRules } from "./call/call.js";
import type { CallInfo } from "./call/execute.js";
import { createService } from "./client.js";
import { VerimuxError } from "./errors.js";
import { type CallOptions, type RouterOptions, routerOptions } from "./options.js";
import { withoutText } from "./privacy.js";
import { inputIssuesOf, invalid, parseConfig } from "./validate.js";

/** A router's answer, and how it was come by. */
export interface CallResult<Answer> extends CallInfo {
  /** What the adapter resolved to. */
  value: Answer;
}

/** Make one for each process and API, and `close()` it on shutdown. */
export interface Router<Input, Answer> extends Service {
  /** Rejects with a `VerimuxError`. */
  call(source: string, input: Input, options?: CallOptions): Promise<CallResult<Answer>>;
}

function parseInput(schema: z.ZodType, given: unknown): Pick<CallRequest, "input" | "invalid"> {
  try {
    const { data, error } = schema.safeParse(given);
    return { input: data, invalid: error && invalid("INVALID_INPUT", "input", inputIssuesOf(error)) };
  } catch (error) {
    const message = "Invalid input: its schema threw an error, or is asynchronous.";
    const details = { issues: [{ field: "", message }], cause: withoutText(error, given) };
    return { input: undefined, invalid: new VerimuxError("INVALID_INPUT", message, details) };
  }
}

/** Routers that name no product are told apart in the cache by all that can be seen of them. */
function cacheScopeOf({ product, providers, input, output }: z.output<typeof routerOptions>): string {
  if (product !== "call") return product;
  const shapeOf = (schema?: z.ZodType) =>
    schema instanceof z.ZodType && z.toJSONSchema(schema, { io: "input", unrepresentable: "any" });
  return JSON.stringify([Object.keys(providers).sort(), shapeOf(input), shapeOf(output)]);
}

/** Spreads calls to any paid API over its providers, with failover, exact quotas and alerts. */
export async function createRouter<Schema extends z.ZodType, Answer>(
  options: RouterOptions<Schema, Answer>,
): Promise<Router<z.input<Schema>, Answer>> {
  const settings = parseConfig(routerOptions, options, "options");
  const { product: name, idempotent, output } = settings;
  let cacheScope: string | undefined;
  const product: ProductRules = {
    name,
    idempotent,
    parallel: idempotent,
    output,
    get cacheScope() {
      cacheScope ??= cacheScopeOf(settings);
      return cacheScope;
    },
  };
  const { service, executor } = await createService(settings, [name]);
  return {
    ...service,
    call: (source, input, callOptions) =>
      executor.execute<CallResult<Answer>>({ source, product, ...parseInput(settings.input, input) }, callOptions),
  };
}
