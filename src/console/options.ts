import type { IncomingMessage } from "node:http";
import { z } from "zod";
import { addressOptions } from "../server/options.js";

/**
 * Decides on each request: the user's name (for the history) or `true` lets it in, and anything else refuses it.
 * `incoming` is there when the console is mounted as a node:http or Express handler.
 */
export type Authorize = (
  request: Request,
  incoming: IncomingMessage | undefined,
) => string | boolean | null | undefined | Promise<string | boolean | null | undefined>;

interface AccessOptions {
  /** At least 16 visible ASCII characters. Default: a new random one. */
  token?: string;
  /** The only host names to answer to, besides `localhost` and IP addresses. Their pages may also write. */
  allowedHosts?: readonly string[];
}

/** For a console mounted in your own server. */
export interface ConsoleOptions extends AccessOptions {
  /** The host's own authorisation, in place of a token. */
  authorize?: Authorize;
  /** Where the console is mounted, such as `/ops/verimux`. Not needed if the server strips that, as Express does. */
  basePath?: string;
}

/** For a console on a port of its own, which by default only this machine can reach. */
export interface StartOptions extends AccessOptions {
  /** Default: 8420. With 0, any free port. */
  port?: number;
  /** The address to listen on. Default: `127.0.0.1`. */
  host?: string;
}

const access = {
  token: z
    .string()
    .regex(/^[!-~]{16,512}$/, "must be 16 to 512 visible ASCII characters")
    .optional(),
  allowedHosts: z.array(z.hostname("must be a host name, with no scheme or port").toLowerCase()).optional(),
};

export const consoleOptions = z
  .strictObject({
    ...access,
    authorize: z.custom<Authorize>((value) => typeof value === "function", "must be a function").optional(),
    basePath: z
      .string()
      .regex(/^\/(?![/])[^?#\\]*$/, "must be a path such as /ops/verimux")
      .transform((path) => new URL(path, "http://localhost").pathname.replace(/\/+$/, ""))
      .default(""),
  })
  .refine(({ token, authorize }) => !(token && authorize), { path: ["token"], error: "cannot go with authorize" });

export const startOptions = z.strictObject({ ...access, ...addressOptions(8420) });
