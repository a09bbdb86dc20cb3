import { z } from "zod";
import { type Issue, VerimuxError } from "../index.js";

/** The options that say where a server listens. By default only this machine can reach it. */
export const addressOptions = (defaultPort: number) => ({
  port: z.int().min(0).max(65_535).default(defaultPort),
  host: z.string().min(1).default("127.0.0.1"),
});

export function refusal(what: string, issues: Pick<Issue, "field" | "message">[]): VerimuxError {
  const causes = issues.map(({ field, message }) => [field, message].filter(Boolean).join(": "));
  return new VerimuxError("INVALID_CONFIG", `Invalid ${what}: ${causes.join("; ")}`, { issues });
}

/** Parses options or a request, or throws `INVALID_CONFIG`. */
export function check<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw refusal(
    what,
    result.error.issues.map((issue) => ({ field: issue.path.join("."), message: issue.message })),
  );
}
