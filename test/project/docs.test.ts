import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, it } from "vitest";
import { temporaryFolder } from "../support/databases.js";

const ROOT = join(import.meta.dirname, "../..");
const PAGES = ["README.md", "CHANGELOG.md", ...readdirSync(join(ROOT, "docs")).map((name) => `docs/${name}`)].filter(
  (name) => name.endsWith(".md"),
);
const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

it("has code that compiles against the built package", () => {
  const folder = temporaryFolder();
  mkdirSync(join(folder, "blocks/node_modules"), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(folder, "node_modules"));
  symlinkSync(ROOT, join(folder, "blocks/node_modules/verimux"));
  const files = PAGES.flatMap((page) =>
    Array.from(textOf(page).matchAll(/^```ts\n(.*?)^```/gms), ([, code], index) => {
      const file = `blocks/${page.replaceAll("/", "-")}-${index + 1}.mts`;
      writeFileSync(join(folder, file), `${code}\nexport {};\n`);
      return file;
    }),
  );
  writeFileSync(join(folder, "blocks/given.d.ts"), 'declare const verifier: import("verimux").Verifier;');
  const compilerOptions = {
    module: "nodenext",
    target: "esnext",
    types: ["node"],
    strict: true,
    noEmit: true,
    skipLibCheck: true,
  };
  writeFileSync(
    join(folder, "tsconfig.json"),
    JSON.stringify({ compilerOptions, files: [...files, "blocks/given.d.ts"] }),
  );
  const { status, stdout } = spawnSync(join(ROOT, "node_modules/.bin/tsc"), { cwd: folder, encoding: "utf8" });
  expect(files.length).toBeGreaterThan(20);
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
}, 120_000);

it("has links that lead somewhere", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-");
  const broken = PAGES.flatMap((page) =>
    Array.from(textOf(page).matchAll(/\]\((?!https?:)([^)#\s]*)(?:#([^)\s]+))?\)/g)).flatMap(([link, path, anchor]) => {
      const target = path ? join(dirname(page), path) : page;
      if (!existsSync(join(ROOT, target))) return `${page}: ${link}`;
      const anchors = anchor
        ? Array.from(textOf(target).matchAll(/^#+ (.*)$/gm), ([, heading]) => anchorOf(heading))
        : [anchor];
      return anchors.includes(anchor) ? [] : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});
