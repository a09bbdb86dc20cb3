// Puts a local database server a millisecond away. It runs as a child of the benchmark.
import { connect, createServer } from "node:net";

const [host, port] = process.argv.slice(2);

const server = createServer({ noDelay: true }, (client) => {
  const upstream = connect({ host, port: Number(port), noDelay: true });
  client.on("data", (chunk) => setTimeout(() => upstream.write(chunk), 1));
  upstream.pipe(client);
  client.on("error", () => {}).on("close", () => setTimeout(() => upstream.end(), 5));
  upstream.on("error", () => client.destroy());
});
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
