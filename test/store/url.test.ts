import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { inspect } from "node:util";
import { createAdmin, migrate, schemaState } from "verimux";
import { expect, onTestFinished, test, vi } from "vitest";
import { databaseUrl } from "../../src/store/url.js";
import { describeServers, freshDatabase, SERVERS, temporaryFolder } from "../support/databases.js";
import { times } from "../support/processes.js";
import { startProxy } from "../support/proxy.js";
import { eventually, failure, openVerifier, PERSON, recordingLogger, stub } from "../support/verifier.js";
import { changed, openStore, plainAccount } from "./support.js";

const shown = (value) => inspect(value, { depth: null, showHidden: true });
const refusal = (database) => failure(createAdmin({ database }));

/** Where a test's URLs point when no server is needed: a port of its own that hangs up on everybody. */
async function deadEnd() {
  const server = createServer((socket) => socket.destroy());
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

test("the default database is a local file, but in production one must be named", () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("VERIMUX_DATABASE_URL", "");
  expect(databaseUrl(undefined)).toBe("file:./verimux.db");
  vi.stubEnv("NODE_ENV", "production");
  expect(() => databaseUrl(undefined)).toThrow(/must be named in production/);
  expect(databaseUrl("file:given.db")).toBe("file:given.db");
  vi.stubEnv("VERIMUX_DATABASE_URL", "file:named.db\n");
  expect(databaseUrl(undefined)).toBe("file:named.db");
});

test("a file: URL may be a path or a real URL", async () => {
  const [path, encoded] = ["计数 1.db", "计数 2.db"].map((name) => join(temporaryFolder(), name));
  for (const database of [`file:${path}`, pathToFileURL(encoded).href]) await migrate({ database });
  expect([path, encoded].map((file) => existsSync(file))).toEqual([true, true]);
  expect((await refusal(`file:${join(path, "..", "missing", "a.db")}`)).message).toMatch(/folder .* does not exist/);
});

test.each([
  ["redis://HOST", /must start with file:/],
  ["file:", /names no file/],
  ["file::memory:?mode=ro", /takes no parameters/],
  ["file://HOST/missing/a.db", /must be file:\.\/relative/],
  ["mysql://HOST", /names no database/],
  ["mysql://HOST/db?sslmod=REQUIRED", /sslmod/],
  ["mysql://HOST/db?ssl=false&ssl-mode=REQUIRED", /contradict/],
  ["mysql://HOST/db?ssl-ca=missing.pem", /ssl-ca cannot be read/],
  ["mysql://HOST/db?ssl-mode=VERIFY_IDENTITY&sslaccept=accept_invalid_certs", /contradict/],
  ["mysql://HOST/db?useSSL=false&requireSSL=true", /contradict/],
  ['mysql://HOST/db?ssl={"rejectUnauthorised":true}', /ssl/],
  ["mysql://HOST/db?useSSl2=true", /useSSl2/],
  ["mysql://HOST/db?cachingRsaPublicKey=missing.pem", /cachingRsaPublicKey cannot be read/],
  ["postgresql://HOST/db?sslmod=require", /sslmod/],
  ["postgresql://HOST/db?sslmode=verify-full&sslmode=disable", /contradict/],
  ["postgresql://HOST/db?ssl=true&sslmode=disable", /contradict/],
  ["postgresql://HOST/db?gssencmode=require", /gssencmode/],
  ["postgresql://HOST/db?sslrootcert=missing.pem", /sslrootcert.* cannot be read/],
  ["prisma+postgres://HOST/?api_key=k", /must start with file:/],
  ["postgresql://HOST/db?shema=own", /shema/],
  ["postgresql://HOST/db?sslmode=requre", /sslmode/],
  ["postgresql://HOST/db?ssl=maybe", /ssl/],
  ["postgresql://HOST/db?connection_limit=0", /connection_limit/],
  ['postgresql://HOST/db?schema=a"b', /schema/],
])("%s is refused", async (url, message) => {
  const error = await refusal(url.replace("HOST", await deadEnd()));
  expect(error).toMatchObject({ code: "INVALID_CONFIG", message: expect.stringMatching(message) });
});

test.each(["postgresql", "mysql"])("no piece of an unescaped password is in a %s error", async (scheme) => {
  const host = await deadEnd();
  const marks = [..."@:/?#%&= '\\[密", "/x?y=", "?x=", `@${host}/`, "%zz"];
  // With this user, a password that starts with digits can pass for a port.
  const [user, port] = host.split(":");
  const passwords = marks.flatMap((mark) => [`alpha${mark}omega`, `${port}${mark}omega`]);
  const urls = passwords.map((password) => `${scheme}://${user}:${password}@${host}/db`);
  for (const url of [...urls, `${scheme}://app@${host}/db?password=alpha&omega`]) {
    const error = await refusal(url);
    expect(error.code).toMatch(/INVALID_CONFIG|STORE_UNAVAILABLE/);
    expect(shown(error)).not.toMatch(/alpha|omega/);
  }
});

describeServers("a %s URL", (kind) => {
  test("may hold any password, which is in no error or log line when the server goes away", async () => {
    const database = await freshDatabase(kind);
    await migrate({ database: database.url });
    const proxy = await startProxy(await plainAccount(database, "alpha@:/?#%&+ '\\密omega"));
    const logger = recordingLogger();
    const verifier = await openVerifier(proxy, { providers: { A: stub() }, logger });
    await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 5 });
    proxy.refuse();
    const errors = await Promise.all(
      [verifier.verify({ source: "shop", ...PERSON }), verifier.usage.report()].map(failure),
    );
    expect(errors).toMatchObject(
      Array(2).fill({
        code: "STORE_UNAVAILABLE",
        message: expect.stringMatching(/ECONNREFUSED|cannot reach 127|closed|terminated|ECONNRESET/i),
      }),
    );
    expect(logger.lines).not.toEqual([]);
    expect(shown([errors, logger.lines, verifier])).not.toMatch(/alpha|omega/);
    await proxy.heal();
  });

  test("with a wrong login or a missing database fails clearly at the first try, and leaves nothing open", async () => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    const login = await refusal(changed(proxy.url, { username: "nobody_here", password: "alpha" }));
    const missing = await refusal(changed(proxy.url, { pathname: "/nothing_here" }));
    expect([login, missing]).toMatchObject([
      { code: "STORE_UNAVAILABLE", message: expect.stringContaining("nobody_here") },
      { code: "STORE_UNAVAILABLE", message: expect.stringContaining("nothing_here") },
    ]);
    expect(shown(login)).not.toContain("alpha");
    expect(proxy.accepted).toBe(2);
    await eventually(() => expect(proxy.open()).toBe(0));
  });

  test("with an unknown user names that user, whichever login method the server makes up", async () => {
    const { url } = await freshDatabase(kind);
    for (let index = 0; index < 12; index++) {
      const username = `nobody_${index}`;
      expect((await refusal(changed(url, { username }))).message).toContain(username);
    }
  });

  test.each([1, 3])("with connection_limit=%i uses that many connections", async (limit) => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    const url = changed(proxy.url, { parameters: { connection_limit: limit } });
    const verifier = await openVerifier({ url }, { providers: { A: stub() } });
    await verifier.sources.set("shop", { weights: "A:1", dailyLimit: 100 });
    await times(20, () => Promise.all([verifier.verify({ source: "shop", ...PERSON }), verifier.usage.report()]));
    expect(proxy.accepted).toBe(limit);
  });

  test("with connect_timeout gives up on a silent server after that long", async () => {
    const proxy = await startProxy((await freshDatabase(kind)).url);
    proxy.blackHole();
    const error = await refusal(changed(proxy.url, { parameters: { connect_timeout: 1 } }));
    expect(error.message).toMatch(/no answer within 1000 ms/);
    await eventually(() => expect(proxy.open()).toBe(0));
  });

  test("may be written as JDBC and other tools write it", async () => {
    const { host, username, password, pathname, search } = new URL((await freshDatabase(kind)).url);
    const own = search.replace("?schema", "&currentSchema");
    const others = {
      postgresql: "supa=base-pooler.x&workaround=supabase-pooler.vercel&ApplicationName=shop&connect_timeout=0",
      mysql: "useUnicode=true&characterEncoding=utf8&useSSL=false&serverTimezone=Asia/Shanghai&connectTimeout=3000",
    };
    for (const database of [
      `jdbc:${kind}://${host}${pathname}?user=${username}&password=${password}${own}&${others[kind]}`,
      `${kind}+driver://${username}:${password}@${host}${pathname}?socket_timeout=10&pool_timeout=0${own}`,
    ]) {
      expect(await schemaState({ database })).toMatchObject({ database: kind, version: 0 });
    }
  });

  test("may name a unix socket", async () => {
    const { hostname, port, username, password, pathname, searchParams } = new URL((await freshDatabase(kind)).url);
    const folder = temporaryFolder();
    const path = join(folder, ".s.PGSQL.5432");
    const server = createServer((client) => {
      const upstream = connect(Number(port || (kind === "mysql" ? 3306 : 5432)), hostname);
      client
        .on("error", () => upstream.destroy())
        .pipe(upstream)
        .on("error", () => client.destroy())
        .pipe(client);
    });
    await once(server.listen(path), "listening");
    onTestFinished(() => void server.close());
    searchParams.set(...(kind === "mysql" ? ["socket", path] : ["host", folder]));
    const database = `${kind}://${username}:${password}@${pathname}?${searchParams}`;
    const [state] = await Promise.all([schemaState({ database }), once(server, "connection")]);
    expect(state).toMatchObject({ database: kind, version: 0 });
  });
});

test("a file: URL may keep Prisma's pool settings", async () => {
  const database = `file:${join(temporaryFolder(), "a.db")}?connection_limit=1&socket_timeout=10`;
  expect(await schemaState({ database })).toMatchObject({ version: 0 });
});

test("a MySQL URL whose login could fail after a restart has a warning", async () => {
  // A store opens no connection before it is used.
  const warning = async (rest) => (await openStore(`mysql://app:pw@${rest}`)).dialect.warning;
  expect(await warning("db.invalid/app")).toMatch(/VERIFY_IDENTITY.*cachingRsaPublicKey.*allowPublicKeyRetrieval=true/);
  expect(await warning("127.0.0.1.invalid/app")).toBeDefined();
  const cures = ["ssl=true", "allowPublicKeyRetrieval=true", `cachingRsaPublicKey=${import.meta.filename}`];
  for (const rest of ["localhost/app", "[::1]/app", ...cures.map((cure) => `db.invalid/app?${cure}`)]) {
    expect(await warning(rest)).toBeUndefined();
  }
  if (!SERVERS.includes("mysql")) return;
  const database = changed((await freshDatabase("mysql")).url, { parameters: { allowPublicKeyRetrieval: false } });
  expect((await schemaState({ database })).warning).toMatch(/restart/);
});

test.runIf(SERVERS.includes("postgresql"))("ssl=false turns PostgreSQL's TLS off", async () => {
  const { url } = await freshDatabase("postgresql");
  expect(await schemaState({ database: changed(url, { parameters: { ssl: false } }) })).toMatchObject({ version: 0 });
});
