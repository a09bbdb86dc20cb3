import { once } from "node:events";
import type { Server } from "node:http";
import { type AddressInfo, isIP } from "node:net";
import { refusal } from "./options.js";

interface Listening {
  /** Such as `http://127.0.0.1:8420`. */
  origin: string;
  /** Only this machine can reach it. */
  isLoopback: boolean;
  /** Takes no more connections, and drops the open ones once `finishing` has settled. */
  close(finishing?: Promise<unknown>): Promise<void>;
}

/** Starts a server, or throws `INVALID_CONFIG`. `what` says whose options the address is from. */
export async function listen(
  server: Server,
  { port, host }: { port: number; host: string },
  what: string,
): Promise<Listening> {
  await once(server.listen(port, host), "listening").catch(({ code }: NodeJS.ErrnoException) => {
    const field = code === "EADDRINUSE" || code === "EACCES" ? "port" : "host";
    const cause = code === "EADDRINUSE" ? "it is in use" : code;
    throw refusal(what, [{ field, message: `cannot listen on ${host} port ${port}: ${cause}` }]);
  });
  const { address, port: bound } = server.address() as AddressInfo;
  const shown = address === "0.0.0.0" || address === "::" ? "127.0.0.1" : address;
  return {
    origin: `http://${isIP(shown) === 6 ? `[${shown}]` : shown}:${bound}`,
    isLoopback: address === "::1" || address.startsWith("127."),
    async close(finishing) {
      const closed = new Promise((resolve) => server.close(resolve));
      await finishing;
      server.closeAllConnections();
      await closed;
    },
  };
}
