// Bundles the console's pages into one module, so that they come along when a host bundles its server.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const notice = (name) => `/*! ${name}\n\n${readFileSync(new URL("../LICENSE", import.meta.resolve(name)), "utf8")}*/`;

const { outputFiles } = await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["console.tsx", "console.css", "index.html", "icon.svg"],
  outdir: "unused",
  write: false,
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: [notice("preact"), notice("uplot")].join("\n"), css: notice("uplot") },
  bundle: true,
  minify: true,
  format: "esm",
  charset: "utf8",
  target: "es2022",
  logLevel: "warning",
});

const files = Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text]));
const folder = new URL("../generated/", import.meta.url);
mkdirSync(folder, { recursive: true });
writeFileSync(new URL("files.ts", folder), `export const FILES = ${JSON.stringify(files)};\n`);
