// Generates one Prisma client for each database from models/, with no engine download, and embeds the migrations as a
// module, so that they survive a bundler. The tables come from migrations/, and every BigInt time is epoch milliseconds.
import { execFile } from "node:child_process";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

const cli = createRequire(import.meta.url).resolve("prisma/build/index.js");

/** The texts of a folder's files, in order of name. */
async function readFolder(path) {
  const home = new URL(path, import.meta.url);
  const names = (await readdir(home)).sort();
  return Promise.all(names.map((name) => readFile(new URL(name, home), "utf8")));
}

const models = (await readFolder("models/")).join("\n");
const folder = await mkdtemp(join(tmpdir(), "verimux-prisma-"));
// Generating never runs the schema engine, but Prisma downloads it unless this names a file that exists.
const env = { ...process.env, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath, CHECKPOINT_DISABLE: "1" };

async function removeFrom(file, pattern) {
  await writeFile(file, (await readFile(file, "utf8")).replace(pattern, ""));
}

async function generate(provider) {
  const output = fileURLToPath(new URL(`../src/store/generated/${provider}`, import.meta.url));
  const schema = join(folder, `${provider}.prisma`);
  const header = `
datasource db {
  provider = "${provider}"
}
generator client {
  provider            = "prisma-client"
  output              = ${JSON.stringify(output)}
  moduleFormat        = "esm"
  importFileExtension = "js"
  compilerBuild       = "small"
}
`;
  await writeFile(schema, header + models);
  await promisify(execFile)(process.execPath, [cli, "generate", "--schema", schema], { env });
  // Nothing reads the global that the client sets, and the `import.meta` on that line fails in a CommonJS bundle.
  await removeFrom(join(output, "client.ts"), /^globalThis\['__dirname'\].*\n/m);
  // The client holds its schema, whose `output` would publish a path of the machine that built it.
  await removeFrom(join(output, "internal/class.ts"), /(?<=output += \\").*?(?=src[\\/]+store[\\/]+generated)/);
}

/** A migration ends by recording itself. After the first, each states the oldest version whose code can run on it. */
function withRecord(text, version) {
  if (version === 1) return `${text}\nINSERT INTO verimux_migration (version) VALUES (1);`;
  const oldest = /^-- Oldest compatible version: (\d+)$/m.exec(text)?.[1];
  if (!oldest) throw new Error(`Migration ${version} needs the line "-- Oldest compatible version: N"`);
  return `${text}\nINSERT INTO verimux_migration (version, oldest_compatible) VALUES (${version}, ${oldest});`;
}

async function migrationsOf(provider) {
  const files = await readFolder(`migrations/${provider}/`);
  return [provider, files.map((text, index) => withRecord(text, index + 1))];
}

try {
  const providers = ["sqlite", "postgresql", "mysql"];
  await Promise.all(providers.map(generate));
  const migrations = Object.fromEntries(await Promise.all(providers.map(migrationsOf)));
  await writeFile(
    new URL("../src/store/generated/migrations.ts", import.meta.url),
    `export const migrations = ${JSON.stringify(migrations, null, 2)};\n`,
  );
} finally {
  await rm(folder, { recursive: true });
}
