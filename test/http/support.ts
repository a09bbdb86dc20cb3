import { once } from "node:events";
import { createServer } from "node:http";
import { onTestFinished } from "vitest";

/** Listens on a loopback port until the test ends. */
export async function listen(server, scheme = "http") {
  const sockets = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    for (const socket of sockets) socket.destroy();
    return new Promise((resolve) => server.close(resolve));
  };
  onTestFinished(close);
  return { url: `${scheme}://127.0.0.1:${server.address().port}`, sockets, close };
}

export const serve = (handler) => listen(createServer(handler));

export const context = () => ({ signal: new AbortController().signal, requestId: "request-1" });

/** Starts a local vendor that closes when the test ends. */
export async function started(start, options?) {
  const vendor = await start(options);
  onTestFinished(() => vendor.close());
  return vendor;
}

export const person = { name: "张三", idNumber: "11010519491231002X" };
export const withMobile = { ...person, mobile: "13800138000" };
const cardNumber = "6200000000000005";
export const inputs = {
  id_2: person,
  mobile_2: { name: person.name, mobile: withMobile.mobile },
  mobile_3: withMobile,
  card_2: { name: person.name, cardNumber },
  card_3: { ...person, cardNumber },
  card_4: { ...withMobile, cardNumber },
};
