// Bundles the 7 MB of Prisma that verimux runs, out of the 75 MB that its packages hold.
import { createRequire } from "node:module";

const RUNTIME = "@prisma/client/runtime/client";
/** Node is given the CommonJS twin, whose calls of require() an ES module could not make. */
const RUNTIME_FILE = createRequire(import.meta.url)
  .resolve(RUNTIME)
  .replace(/js$/, "mjs");
const GLOBALS = "\0prisma-globals";
const LIBSQL_CLIENT = "\0libsql-client";

const VIRTUAL_MODULES = {
  [GLOBALS]: "export const prismaGlobals = {};",
  // store/dialects/sqlite.ts hands the adapter a client of its own.
  [LIBSQL_CLIENT]: "export const createClient = undefined;",
};

/** The lines that open the runtime. Nothing reads what they set, and `import.meta` fails in a CommonJS bundle. */
const BANNER = /^import \* as __banner_.*?^const require = .*?;/ms;
const GLOBAL_VARIABLE = /globalThis\.(?=DEBUG|NODE_CLIENT)|[\w$]+\.(?=PRISMA_WASM_PANIC_REGISTRY)/g;

export const prisma = () => ({
  name: "prisma",
  resolveId: {
    filter: { id: /^\0prisma-globals$|^@(libsql|prisma\/client\/runtime)\/client$|\.wasm-base64\.mjs$/ },
    async handler(id) {
      if (id === GLOBALS) return id;
      if (id === RUNTIME) return RUNTIME_FILE;
      if (id === "@libsql/client") return LIBSQL_CLIENT;
      // A query compiler is 2 MB, so both formats share one file. As JSON, Node does not scan it for exports.
      const name = `query-compiler-${id.split(".").at(-3)}`;
      const emit = (file, source) => this.emitFile({ type: "asset", fileName: `chunks/${file}`, source });
      emit(`${name}.json`, JSON.stringify((await import(id)).wasm));
      emit(`${name}.cjs`, `exports.wasm = require("./${name}.json");\n`);
      return { id: `./${name}.cjs`, external: true };
    },
  },
  load: { filter: { id: /^\0/ }, handler: (id) => VIRTUAL_MODULES[id] },
  transform: {
    filter: { id: /node_modules[\\/]@prisma[\\/]/ },
    handler: (code) =>
      `import { prismaGlobals } from ${JSON.stringify(GLOBALS)};\n` +
      code.replace(BANNER, "").replace(GLOBAL_VARIABLE, "prismaGlobals."),
  },
});
