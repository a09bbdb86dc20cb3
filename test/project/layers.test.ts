import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, posix } from "node:path";
import { expect, it } from "vitest";

const SOURCE = join(import.meta.dirname, "../../src");
const CONCERNS = ["health", "limits", "records", "config", "alerts", "jobs", "keys", "http"];
/** A folder may import its own layer and those before it. Files at the top of src/ are shared by all. */
const LAYERS = [["selection"], ["fields"], ["store"], CONCERNS, ["products"], ["routing"], ["call"]];
const TOOLS = ["cli", "console", "gateway", "server", "testing"];

const textOf = (file) => readFileSync(join(SOURCE, file), "utf8");
const files = readdirSync(SOURCE, { recursive: true })
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => /\.tsx?$/.test(file) && !file.startsWith("store/generated/"));
const imports = files.flatMap((file) =>
  Array.from(textOf(file).matchAll(/(?:\bfrom |\bimport\(?\s?)"([^"]+)"/g), ([, name]) => ({
    file,
    local: name.startsWith("."),
    target: name.startsWith(".") ? posix.join(dirname(file), name) : name,
  })),
);

const folderOf = (path) => (path.includes("/") ? path.split("/")[0] : "");
const layerOf = (path) => LAYERS.findIndex((layer) => layer.includes(folderOf(path)));
const offending = (breaks) => imports.filter(breaks).map(({ file, target }) => `${file} imports ${target}`);
const crossing = ({ file, target, local }) => local && folderOf(file) !== folderOf(target);

it("knows every folder", () => {
  const folders = new Set(imports.map(({ file }) => folderOf(file)));
  expect([...folders].sort()).toEqual(["", ...LAYERS.flat(), ...TOOLS].sort());
});

it("has imports that run one way", () => {
  const upward = ({ file, target }) =>
    layerOf(target) > layerOf(file) || TOOLS.includes(folderOf(target)) || target === "index.js";
  expect(offending((found) => crossing(found) && layerOf(found.file) >= 0 && upward(found))).toEqual([]);
});

it("has tools that use the public entry points alone", () => {
  const entries = [
    "index.js",
    "selection/index.js",
    "fields/index.js",
    "console/index.js",
    "gateway/index.js",
    "../package.json",
  ];
  expect(
    offending(
      (found) =>
        crossing(found) &&
        TOOLS.includes(folderOf(found.file)) &&
        !entries.includes(found.target) &&
        folderOf(found.target) !== "server",
    ),
  ).toEqual([]);
});

it("has a selection/ that needs nothing but the errors", () => {
  const allowed = (target) => target === "errors.js" || target.startsWith("selection/");
  expect(offending(({ file, target }) => folderOf(file) === "selection" && !allowed(target))).toEqual([]);
});

it("keeps Prisma and the drivers in store/, and axios in http/", () => {
  const database = /^(@prisma\/|store\/generated\/|store\/dialects\/|(libsql|mariadb|pg)$)/;
  expect(offending(({ file, target }) => database.test(target) && folderOf(file) !== "store")).toEqual([]);
  expect(offending(({ file, target }) => target === "axios" && folderOf(file) !== "http")).toEqual([]);
});

it("uses each type name once", () => {
  const homes = new Map();
  for (const file of files)
    for (const [, name] of textOf(file).matchAll(/^(?:export )?(?:abstract )?(?:class|interface|type) (\w+)/gm))
      homes.set(name, [...(homes.get(name) ?? []), file]);
  const clashes = [...homes].filter(([, found]) => found.length > 1);
  expect(clashes.map(([name, found]) => `${name}: ${found.join(", ")}`)).toEqual([]);
});
