import { randomBytes } from "node:crypto";
import { existsSync, writeFileSync } from "node:fs";
import { type Command, Option } from "commander";
import {
  CONFIG_FILE,
  createIfEmpty,
  DEFAULT_DATABASE,
  describeDatabase,
  type Globals,
  isMissing,
  library,
  requireDatabase,
  urlOf,
} from "../context.js";
import { EXIT } from "../failure.js";
import { action, addCommand, whole } from "../options.js";
import { present } from "../output.js";
import { note, say } from "../text.js";

const CONFIG = `// The options of createVerifier(). The verimux command loads this file, and your program can import it too.
import { alibabaIdentity, dingtalk, tencentIdentity } from "verimux";

const { env } = process;
const providers = {};
const channels = {};

// "A" and "B" are the names that weights use, as in "A:30,B:90". Each is there once its keys are in .env.
if (env.TENCENT_SECRET_ID) {
  providers.A = tencentIdentity({ secretId: env.TENCENT_SECRET_ID, secretKey: env.TENCENT_SECRET_KEY });
}
if (env.ALIBABA_ACCESS_KEY_ID) {
  providers.B = alibabaIdentity({
    accessKeyId: env.ALIBABA_ACCESS_KEY_ID,
    accessKeySecret: env.ALIBABA_ACCESS_KEY_SECRET,
  });
}
if (env.DINGTALK_URL) {
  channels.ops = dingtalk({ url: env.DINGTALK_URL, secret: env.DINGTALK_SECRET || undefined });
}

export default { providers, channels };
`;

const environment = (url: string) => `# This file holds secrets: keep it out of version control.

# file:, postgresql:// or mysql://. Processes that share limits must share the database.
VERIMUX_DATABASE_URL="${url}"
# Keys the cache, subjects and idempotency keys. It must be the same in every process.
VERIMUX_SECRET=${process.env.VERIMUX_SECRET || randomBytes(32).toString("hex")}

TENCENT_SECRET_ID=
TENCENT_SECRET_KEY=
ALIBABA_ACCESS_KEY_ID=
ALIBABA_ACCESS_KEY_SECRET=
DINGTALK_URL=
DINGTALK_SECRET=
`;

async function init(options: Globals): Promise<void> {
  const { config = CONFIG_FILE } = options;
  const url = urlOf(options.database);
  await createIfEmpty(options);
  const lacksSecret = existsSync(".env") && !process.env.VERIMUX_SECRET;
  const files = [
    { path: config, text: CONFIG, mode: 0o666 },
    { path: ".env", text: environment(url), mode: 0o600 },
  ].map(({ path, text, mode }) => {
    const created = !existsSync(path);
    if (created) writeFileSync(path, text, { flag: "wx", mode });
    return { path, created };
  });
  present(options, { files }, () =>
    say(
      ...files.map(({ path, created }) => (created ? `Wrote ${path}.` : `Kept ${path}, which was there already.`)),
      ...(lacksSecret ? ["It has no VERIMUX_SECRET, which the cache, subjects and idempotency keys need."] : []),
      "",
      "Next:",
      `  1. Put your vendors' keys in .env, under the names that ${config} reads.`,
      "  2. npx verimux doctor",
      "  3. npx verimux sources set checkout --weights A:30,B:90 --daily-limit 10,000",
      "  4. For callers in other languages: npx verimux keys create checkout && npx verimux serve",
      ...(url === DEFAULT_DATABASE ? ["", "Keep .env and verimux.db* out of version control."] : []),
    ),
  );
}

interface MigrateOptions extends Globals {
  sql?: boolean;
  check?: boolean;
  from?: number;
}

async function migrateTables(options: MigrateOptions): Promise<void> {
  const { database, check } = options;
  const { migrate, migrationSql, schemaState } = await library();
  if (options.sql) {
    const sql = await migrationSql({ database, from: options.from ?? (isMissing(database) ? 0 : undefined) });
    return present(options, { sql }, () => (sql ? void process.stdout.write(sql) : note("There is nothing to do.")));
  }
  if (check) requireDatabase(database);
  const before = await schemaState({ database });
  const state = check ? before : await migrate({ database });
  if (state.version < state.latest) process.exitCode = EXIT.failed;
  present(options, state, () => {
    const where = describeDatabase(database);
    if (state.version < state.latest) say(`${where} is at version ${state.version}, and needs ${state.latest}.`);
    else if (before.version === state.version) say(`${where} is up to date, at version ${state.version}.`);
    else say(`Migrated ${where} from version ${before.version} to ${state.version}.`);
  });
}

export function addSetupCommands(program: Command): void {
  addCommand(program, "init", "write a configuration file and .env, and create the tables").action(action(init));
  addCommand(program, "migrate", "create or upgrade the tables")
    .option("--sql", "print the SQL, and run none")
    .addOption(new Option("--check", "change nothing; fail if the tables are not up to date").conflicts("sql"))
    .addOption(
      new Option("--from <version>", "print the SQL from this version on, without connecting")
        .argParser(whole(0, 10_000))
        .implies({ sql: true }),
    )
    .action(action(migrateTables));
}
