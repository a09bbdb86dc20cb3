// SMS over two made-up gateways with createRouter. A message that may have gone out is never sent again.
import { once } from "node:events";
import { createServer } from "node:http";
import { createRouter, httpProvider } from "verimux";
import { z } from "zod";

/** A gateway on this machine. It can refuse a message, or send it and never answer. */
async function startGateway() {
  const gateway = { mode: "ok", sent: 0 };
  const server = createServer((_request, response) => {
    if (gateway.mode === "refuse") return response.writeHead(503).end();
    gateway.sent++;
    if (gateway.mode === "ok") response.end(JSON.stringify({ id: crypto.randomUUID() }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return Object.assign(gateway, { url: `http://127.0.0.1:${server.address().port}/send` });
}

const smsGateway = ({ url }) =>
  httpProvider({
    url,
    request: ({ to, text }, { requestId }) => ({ json: { to, text }, headers: { "idempotency-key": requestId } }),
    response: ({ body }) => ({ reference: z.string().parse(body.id) }),
  });

const [first, second] = await Promise.all([startGateway(), startGateway()]);
// `idempotent` is left out, since sending twice is not the same as sending once.
const sms = await createRouter({
  database: "file::memory:",
  input: z.strictObject({ to: z.string().regex(/^1\d{10}$/), text: z.string().max(500) }),
  providers: { first: smsGateway(first), second: smsGateway(second) },
});
await sms.providers.set("first", { timeoutMs: 1500 });
await sms.sources.set("login-codes", { weights: "first:1", backup: "second:1", dailyLimit: 5000 });

for (const mode of ["ok", "refuse", "hang"]) {
  first.mode = mode;
  first.sent = second.sent = 0;
  const { provider, code, attempts } = await sms
    .call("login-codes", { to: "13800000000", text: "Your code is 123456" })
    .catch((error) => error);
  const tried = attempts.map((attempt) => `${attempt.provider} ${attempt.result}`).join(", ");
  console.log(
    `First gateway ${mode}: ${code ?? `sent by ${provider}`} (${tried}); messages out: ${first.sent + second.sent}`,
  );
}
await sms.close();
