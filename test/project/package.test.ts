import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";

const ROOT = join(import.meta.dirname, "../..");
const INSTALL_MS = 600_000;
const FIRST_EXAMPLE = /```(?:ts|js)\n(.*?)```/s.exec(readFileSync(join(ROOT, "README.md"), "utf8"))[1];

/** What `npm test` puts in the environment would point the inner npm at this project. */
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_(?!config_(registry|cache))|VERIMUX_|NODE_ENV)/.test(name)),
);

async function run(cwd, command, ...args) {
  const done = await promisify(execFile)(command, args, { cwd, env, maxBuffer: 1e8 }).catch((error) => {
    throw new Error(`${command} ${args.join(" ")} failed:\n${error.stdout}${error.stderr}`);
  });
  return done.stdout;
}
const tool = (cwd, name, ...args) => run(cwd, join(ROOT, "node_modules/.bin", name), ...args);

const scratch = mkdtempSync(join(tmpdir(), "verimux-package-"));
const copy = join(scratch, "copy");
afterAll(() => rmSync(scratch, { recursive: true, force: true }), 120_000);

/** The sources as they stand, in a repository of their own, so that packing never rebuilds dist/ under other tests. */
beforeAll(async () => {
  const files = await run(ROOT, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const file of files.split("\0").filter((name) => name && existsSync(join(ROOT, name))))
    cpSync(join(ROOT, file), join(copy, file));
  await run(copy, "git", "init", "--quiet");
  await run(copy, "git", "add", ".");
  await run(
    copy,
    "git",
    "-c",
    "user.name=test",
    "-c",
    "user.email=test@example.com",
    "commit",
    "--quiet",
    "--no-gpg-sign",
    "-m",
    "Copy",
  );
});

async function install(name, spec) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), JSON.stringify({ name, private: true, type: "module" }));
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", spec);
  writeFileSync(join(project, "first.mjs"), FIRST_EXAMPLE);
  return project;
}

describe("the packed package", () => {
  let tarball;
  let project;
  beforeAll(async () => {
    symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
    tarball = join(copy, (await run(copy, "npm", "pack", "--silent")).trim().split("\n").at(-1));
    project = await install("from-tarball", tarball);
  }, INSTALL_MS);

  it("runs the README's first example, and its command sees the result", async () => {
    expect(await run(project, process.execPath, "first.mjs")).toMatch(/^match [AB]\n$/);
    const command = join(project, "node_modules/.bin/verimux");
    expect(JSON.parse(await run(project, command, "sources", "list", "--json"))).toMatchObject([{ name: "checkout" }]);
  });

  it("can be required, and loads nothing heavy before it is needed", async () => {
    const script = `
      const kinds = [require("verimux").createVerifier, require("verimux/selection").createPicker].map((value) => typeof value);
      const loaded = [];
      const session = new (require("node:inspector").Session)();
      session.connect();
      session.on("Debugger.scriptParsed", ({ params }) => loaded.push(params.url));
      session.post("Debugger.enable");
      const packages = new Set(loaded.map((url) => /.*node_modules\\/((?:@[^/]+\\/)?[^/]+)/.exec(url)?.[1]).filter(Boolean));
      kinds.push(typeof require("verimux/testing").startTencent, typeof require("verimux/console").startConsole);
      console.log(JSON.stringify({ kinds, packages: [...packages] }));`;
    const { kinds, packages } = JSON.parse(
      await run(project, process.execPath, "--input-type=commonjs", "--eval", script),
    );
    expect(kinds).toEqual(Array(4).fill("function"));
    expect(packages).toContain("zod");
    const heavy = /axios|nodemailer|hono|commander|cli-|csv|excel|libsql|mariadb|^pg/;
    expect(packages.filter((name) => heavy.test(name))).toEqual([]);
  });

  it.each([
    ["nodenext", "nodenext"],
    ["preserve", "bundler"],
  ])(
    "has types that hold with module %s and resolution %s",
    async (module, moduleResolution) => {
      cpSync(join(import.meta.dirname, "typed-use.ts"), join(project, "typed-use.ts"));
      const types = { types: ["node"], typeRoots: [join(ROOT, "node_modules/@types")] };
      const compilerOptions = { module, moduleResolution, target: "esnext", strict: true, noEmit: true, ...types };
      writeFileSync(join(project, "tsconfig.json"), JSON.stringify({ compilerOptions, files: ["typed-use.ts"] }));
      expect(await tool(project, "tsc")).toBe("");
    },
    120_000,
  );

  it("satisfies publint and arethetypeswrong", async () => {
    expect(await tool(scratch, "publint", "run", tarball, "--strict")).toContain("All good");
    const report = await tool(scratch, "attw", tarball, "--profile", "esm-only", "--no-definitely-typed", "--no-color");
    expect(report).toContain("verimux/testing");
  }, 120_000);
});

it(
  "installs from a git URL and runs the README's first example",
  async () => {
    const project = await install("from-git", `git+${pathToFileURL(copy)}`);
    expect(await run(project, process.execPath, "first.mjs")).toMatch(/^match [AB]\n$/);
  },
  INSTALL_MS,
);
