/** The token in an `Authorization` header. Empty if there is none. */
export const bearerToken = (authorization = "") => /^Bearer +(.+)$/i.exec(authorization)?.[1] ?? "";

export const isJson = (contentType = "") => /^application\/json\s*(;|$)/i.test(contentType);

/** Says where a bug is. The error's message is left out, since it may hold a credential or a part of the request. */
export function logBug(server: "console" | "gateway", error: Error): void {
  const frames = error.stack?.split("\n").filter((line) => line.startsWith("    at ")) ?? [];
  console.error([`verimux: the ${server} could not answer a request: ${error.name}`, ...frames].join("\n"));
}
