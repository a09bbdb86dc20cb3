// Turns what tsc wrote to build/ into the published dist/: ES modules, CommonJS, and one set of declarations for both.
// Packages in `dependencies` stay outside, so that users get their fixes. Any other package that src/ imports is bundled.
import { mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, dirname } from "node:path";
import { build } from "rolldown";
import { dts } from "rolldown-plugin-dts";
import { prisma } from "./prisma-plugin.mjs";

const manifest = JSON.parse(readFileSync("package.json", "utf8"));

/** Entries are named by their path in build/ and dist/, less the extension. */
const library = Object.keys(manifest.exports)
  .filter((subpath) => subpath !== "./package.json")
  .map((subpath) => `${subpath}/index`.slice("./".length));
const command = ["cli/main", "cli/files/worker"];

const packageOf = (id) => /^(@[^/]+\/)?[^/]+/.exec(id)?.[0];

function bundle(entries, extension, plugin, output) {
  return build({
    input: Object.fromEntries(entries.map((name) => [name, `build/${name}${extension}`])),
    platform: "node",
    external: (id) => isBuiltin(id) || Object.hasOwn(manifest.dependencies, packageOf(id)),
    makeAbsoluteExternalsRelative: false,
    treeshake: { moduleSideEffects: "no-external" },
    plugins: [plugin],
    onLog(level, log, print) {
      if (log.code !== "PLUGIN_TIMINGS") print(level === "warn" ? "error" : level, log);
    },
    output: { dir: "dist", minifyInternalExports: false, ...output },
  });
}

const fileNames = (extension) => ({
  entryFileNames: `[name]${extension}`,
  chunkFileNames: `chunks/[name]${extension}`,
});

function write(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

/** The licences of the packages whose code or types are in dist/, each text once. */
function notices(chunks) {
  const ids = chunks.flatMap((chunk) => chunk.moduleIds ?? []);
  const folders = new Set(ids.map((id) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0]).filter(Boolean));
  const packagesByText = new Map();
  for (const folder of [...folders].sort()) {
    const { name, version } = JSON.parse(readFileSync(`${folder}/package.json`, "utf8"));
    const file = readdirSync(folder).find((entry) => /^licen[cs]e/i.test(entry));
    if (!file) throw new Error(`${name} is bundled, but has no licence file`);
    const text = readFileSync(`${folder}/${file}`, "utf8").trim();
    packagesByText.set(text, [...(packagesByText.get(text) ?? []), `${name} ${version}`]);
  }
  const sections = [...packagesByText].map(([text, names]) => `${names.join("\n")}\n\n${text}\n`);
  const head = "This folder includes parts of the packages below. Prisma's are changed so that they set no global.\n";
  return [head, ...sections].join(`\n${"=".repeat(80)}\n`);
}

rmSync("dist", { recursive: true, force: true });
const results = await Promise.all([
  bundle([...library, ...command], ".js", prisma(), { format: "esm", ...fileNames(".js") }),
  // Jest runs no import() unless Node is given an experimental flag.
  bundle(library, ".js", prisma(), { format: "cjs", dynamicImportInCjs: false, ...fileNames(".cjs") }),
  bundle(library, ".d.ts", dts({ dtsInput: true, emitDtsOnly: true, tsconfig: false }), fileNames(".cts")),
]);
for (const name of library) write(`dist/${name}.d.ts`, `export * from "./${basename(name)}.cjs";\n`);
write("dist/THIRD-PARTY-LICENSES.txt", notices(results.flatMap(({ output }) => output)));
