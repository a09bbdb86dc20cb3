import Libsql from "libsql";
import type { Statement } from "../dialect.js";

/** An open SQLite file. A statement that meets a lock fails at once, since a busy timeout would block the thread. */
export interface SqliteFile {
  /** Runs statements that take no parameters. */
  exec(sql: string): Promise<unknown> | undefined;
  /** Answers as libsql's client does, which is what Prisma's adapter calls. */
  execute(statement: Statement): object;
  /** Ends the transaction, if one is open. */
  rollBack(): void;
  close(): void;
}

export const MAX_PREPARED = 500;
const NO_ROWS = { columns: [], columnTypes: [], rows: [] };

/** It keeps its prepared statements. The stock client prepares each anew, which costs several times more than a run. */
export function openFile(path: string): SqliteFile {
  const file = new Libsql(path, { timeout: 0 });
  const prepared = new Map<string, (args: unknown[]) => object>();
  const prepare = (text: string) => {
    const statement = file.prepare(text);
    const found = statement.columns();
    if (found.length === 0) return (args: unknown[]) => ({ ...NO_ROWS, rowsAffected: statement.run(args).changes });
    const columns = found.map(({ name }) => name);
    const columnTypes = found.map(({ type }) => type ?? "");
    statement.raw(true);
    return (args: unknown[]) => ({ columns, columnTypes, rows: statement.all(args), rowsAffected: 0 });
  };
  return {
    exec: (text) => void file.exec(text),
    execute({ sql, args }) {
      let run = prepared.get(sql);
      if (!run) {
        if (prepared.size >= MAX_PREPARED) prepared.clear();
        run = prepare(sql);
        prepared.set(sql, run);
      }
      return run(args);
    },
    rollBack: () => void (file.inTransaction && file.exec("ROLLBACK")),
    close: () => void file.close(),
  };
}
