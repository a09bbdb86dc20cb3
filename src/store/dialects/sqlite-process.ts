// libsql aborts the whole process if a worker thread is terminated in the middle of one of its calls, and no code can
// catch or delay that. So a worker thread leaves the file to a child process, which ends when the thread does.
import { spawn } from "node:child_process";
import Libsql from "libsql";
import { MAX_PREPARED, openFile, type SqliteFile } from "./sqlite-file.js";

/** A text, not a file, so that it survives a bundler. Ctrl-C reaches it too, while its parent may still need it. */
const PROGRAM = `
const file = new (require(process.argv[1]))(process.argv[2], { timeout: 0 });
const prepared = new Map();
const commands = {
  exec: (sql) => file.exec(sql),
  rollBack: () => file.inTransaction && file.exec("ROLLBACK"),
  execute({ sql, args }) {
    if (prepared.size >= ${MAX_PREPARED}) prepared.clear();
    if (!prepared.has(sql)) prepared.set(sql, file.prepare(sql));
    const statement = prepared.get(sql);
    const found = statement.columns();
    const head = { columns: found.map(({ name }) => name), columnTypes: found.map(({ type }) => type ?? "") };
    if (found.length === 0) return { ...head, rows: [], rowsAffected: statement.run(args).changes };
    return { ...head, rows: statement.raw(true).all(args), rowsAffected: 0 };
  },
};
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => {});
process.on("message", ([command, argument]) => {
  try {
    process.send({ result: commands[command](argument) });
  } catch ({ message, code, rawCode }) {
    process.send({ error: { message, code, rawCode } });
  }
});`;

/** Where libsql was loaded from. A bundle has no `import.meta.url` to resolve it by. */
function libsqlPath(): string | undefined {
  // An import of this name would collide with the one in the banner that ES module bundles are usually given.
  const { cache } = process.getBuiltinModule("node:module").createRequire(process.execPath);
  return Object.values(cache).find((module) => module?.exports === Libsql)?.filename;
}

export function openFileInChildProcess(path: string): SqliteFile {
  const library = libsqlPath();
  // A child cannot load a copy that is inside a bundle.
  if (!library) return openFile(path);
  const child = spawn(process.execPath, ["-e", PROGRAM, library, path], {
    stdio: ["ignore", "ignore", "ignore", "ipc"],
    serialization: "advanced",
    env: { ...process.env, NODE_OPTIONS: "", ELECTRON_RUN_AS_NODE: "1" },
    windowsHide: true,
  });
  const pending: { resolve(result: unknown): void; reject(error: Error): void }[] = [];
  const failAll = () => {
    for (const { reject } of pending.splice(0)) reject(new Error("the process that holds the SQLite file has ended"));
  };
  child.on("error", failAll).on("disconnect", failAll).unref();
  child.on("message", ({ result, error }: { result: unknown; error?: object }) => {
    const request = pending.shift();
    if (pending.length === 0) child.channel?.unref();
    if (error) request?.reject(Object.assign(new Error(), error));
    else request?.resolve(result);
  });
  const send = (command: string, argument?: unknown) =>
    new Promise((resolve, reject) => {
      pending.push({ resolve, reject });
      child.channel?.ref();
      child.send([command, argument]);
    });
  return {
    exec: (sql) => send("exec", sql),
    execute: (statement) => send("execute", statement),
    rollBack: () => void send("rollBack").catch(() => {}),
    close: () => void (child.connected && child.disconnect()),
  };
}
