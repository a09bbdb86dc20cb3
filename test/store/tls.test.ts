import { execFileSync, spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { schemaState } from "verimux";
import { expect, onTestFinished, test, vi } from "vitest";
import { describeServers, freshDatabase, temporaryFolder } from "../support/databases.js";
import { arrange, startWorker } from "../support/processes.js";
import { failure } from "../support/verifier.js";
import { changed } from "./support.js";

const next = async (socket) => (await once(socket, "data"))[0];
/** MySQL's capability flag for TLS, in the second byte of the flags. */
const SSL = 0x08;

/** Passes on a reply, renumbered, and gives its last packet. MySQL 8 says "fast login" (1, 3) ahead of its OK. */
async function passReply(upstream, secured) {
  const reply = await next(upstream);
  let last;
  for (let at = 0; at < reply.length; at += 4 + reply.readUIntLE(at, 3)) {
    last = reply.subarray(at);
    last[3]++;
  }
  secured.write(reply);
  return last[4] === 1 && last[5] === 3 ? passReply(upstream, secured) : last;
}

/** Each answers the client's request for TLS in the server's place, and gives the secured socket. */
const UPGRADES = {
  async postgresql(client, _upstream, secure) {
    await next(client);
    client.write("S");
    return secure();
  },
  async mysql(client, upstream, secure) {
    const greeting = await next(upstream);
    greeting[greeting.indexOf(0, 5) + 15] |= SSL;
    client.write(greeting);
    await once(client, "readable");
    client.read(36);
    const secured = secure();
    // The server never saw the request for TLS, so until the login ends its packets are numbered one lower.
    let request = await next(secured);
    request[5] &= ~SSL;
    for (;;) {
      request[3]--;
      upstream.write(request);
      const { 4: first } = await passReply(upstream, secured);
      if (first === 0) return secured;
      request = await next(secured);
    }
  },
};

/** Speaks only TLS, with a self-signed certificate for 127.0.0.1 or another `name`, in front of a plain server. */
async function behindTls({ kind, url }, name = "IP:127.0.0.1") {
  const [key, ca] = ["key.pem", "ca.pem"].map((file) => join(temporaryFolder(), file));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test -addext".split(" ");
  execFileSync("openssl", [...request, `subjectAltName=${name}`, "-keyout", key, "-out", ca], { stdio: "ignore" });
  const { hostname, port } = new URL(url);
  const server = createServer({ noDelay: true }, (client) => {
    const upstream = connect(Number(port || (kind === "mysql" ? 3306 : 5432)), hostname);
    const hangUp = () => [client, upstream].map((socket) => socket.destroy());
    const watched = (socket) => socket.on("error", hangUp).on("close", hangUp);
    const secure = () =>
      watched(new TLSSocket(client, { isServer: true, key: readFileSync(key), cert: readFileSync(ca) }));
    UPGRADES[kind](watched(client), watched(upstream), secure).then(
      (secured) => secured.pipe(upstream).pipe(secured),
      hangUp,
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const modes = {
    postgresql: {
      encrypt: { sslmode: "require" },
      system: { sslmode: "verify-full" },
      ca: { sslmode: "verify-ca", sslrootcert: ca },
      full: { sslmode: "verify-full", sslrootcert: ca },
    },
    mysql: {
      encrypt: { "ssl-mode": "REQUIRED" },
      system: { ssl: "true" },
      ca: { "ssl-mode": "VERIFY_CA", "ssl-ca": ca },
      full: { "ssl-ca": ca },
    },
  };
  return (mode) => {
    const parameters = modes[kind][mode] ?? Object.fromEntries(new URLSearchParams(mode.replace("$CA", ca)));
    return changed(url, { host: `127.0.0.1:${server.address().port}`, parameters });
  };
}

const withOpenssl = test.skipIf(spawnSync("openssl", ["version"]).error);

/** What hosts and tools print, by what it does with a self-signed certificate for another name. */
const PRINTED = {
  postgresql: {
    opens: [
      "sslmode=require&supa=base-pooler.x&pgbouncer=true",
      "sslmode=require&channel_binding=require&connect_timeout=15",
      "sslmode=no-verify",
      "ssl=true&sslmode=require",
      "sslmode=require&sslcert=$CA",
    ],
    "self-signed": [
      "sslmode=verify-full&sslrootcert=system",
      "sslmode=require&sslaccept=strict",
      "sslmode=require&uselibpqcompat=false",
    ],
    "does not match": ["sslmode=require&sslcert=$CA&sslaccept=strict", "sslrootcert=$CA"],
  },
  mysql: {
    opens: [
      "sslmode=required",
      "sslMode=PREFERRED",
      "useSSL=true&verifyServerCertificate=false",
      'ssl={"rejectUnauthorized":false}',
    ],
    "self-signed": [
      'ssl={"rejectUnauthorized":true}',
      'ssl={"minVersion":"TLSv1.2"}',
      "ssl-mode=REQUIRED&sslaccept=strict",
      "sslMode=VERIFY_IDENTITY&enabledTLSProtocols=TLSv1.2,TLSv1.3",
      "useSSL=true&requireSSL=false",
      "tls=true&parseTime=True",
    ],
    "does not match": ["ssl_ca=$CA&ssl_verify_cert=true&ssl_verify_identity=true", "sslaccept=strict&sslcert=$CA"],
  },
};

describeServers("TLS to %s", (kind) => {
  withOpenssl("checks as much of the certificate as the URL asks", async () => {
    const urlFor = await behindTls(await freshDatabase(kind), "DNS:other.invalid");
    const open = (mode) => schemaState({ database: urlFor(mode) });
    for (const mode of ["encrypt", "ca"]) expect(await open(mode)).toMatchObject({ version: 0 });
    expect((await failure(open("system"))).message).toMatch(/self-signed/);
    expect((await failure(open("full"))).message).toMatch(/does not match/);
  });

  withOpenssl("is as strict as each host's URL asks, whatever the environment says", async () => {
    const urlFor = await behindTls(await freshDatabase(kind), "DNS:other.invalid");
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv("PGSSLMODE", "disable");
    vi.stubEnv("NODE_TLS_REJECT_UNAUTHORIZED", "0");
    for (const [expected, queries] of Object.entries(PRINTED[kind])) {
      for (const query of queries) {
        const end = await schemaState({ database: urlFor(query) }).then(() => "opens", String);
        expect(end, query).toContain(expected);
      }
    }
  });

  withOpenssl("carries calls, and does not keep a script alive", async () => {
    const database = await freshDatabase(kind);
    const { vendors, used } = await arrange(database, { sources: { shop: { weights: "A:1", dailyLimit: 5 } } });
    const script = await startWorker((await behindTls(database))("full"), { vendors });
    expect((await script.call({ count: 6 })).ends).toEqual({ match: 5, QUOTA_EXCEEDED: 1 });
    await script.leave();
    expect(await used("source", "shop")).toBe(5);
  });
});
