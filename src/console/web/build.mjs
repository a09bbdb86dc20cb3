// Bundles the console's pages into dist/console/web.
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const root = new URL("../../../", import.meta.url);
const notice = (name) => `/*! ${name}\n\n${readFileSync(new URL("../LICENSE", import.meta.resolve(name)), "utf8")}*/`;

await build({
  absWorkingDir: fileURLToPath(new URL(".", import.meta.url)),
  entryPoints: ["console.tsx", "console.css", "index.html", "icon.svg"],
  outdir: fileURLToPath(new URL("dist/console/web", root)),
  loader: { ".html": "copy", ".svg": "copy" },
  banner: { js: [notice("preact"), notice("uplot")].join("\n"), css: notice("uplot") },
  bundle: true,
  minify: true,
  format: "esm",
  charset: "utf8",
  target: "es2022",
  logLevel: "warning",
});
