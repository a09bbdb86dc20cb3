import { execFile } from "node:child_process";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { runInNewContext } from "node:vm";
import { buildSync } from "esbuild";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { DATABASES, freshDatabase } from "../support/databases.js";

const ROOT = join(import.meta.dirname, "../..");
const INSTALL_MS = 600_000;
const SLOW = { timeout: 180_000 };
const FIXTURES = join(import.meta.dirname, "package");
const firstExampleOf = (page) => /```(?:ts|js|typescript)\n(.*?)```/s.exec(readFileSync(join(ROOT, page), "utf8"))[1];
const FIRST_EXAMPLE = firstExampleOf("README.md");
const freshUrls = () => Promise.all(DATABASES.map(async (kind) => (await freshDatabase(kind)).url));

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

async function install(name, manifest, ...specs) {
  const project = join(scratch, name);
  mkdirSync(project);
  writeFileSync(join(project, "package.json"), JSON.stringify({ name, private: true, ...manifest }));
  await run(project, "npm", "install", "--prefer-offline", "--no-audit", "--no-fund", ...specs);
  writeFileSync(join(project, "first.mjs"), FIRST_EXAMPLE);
  return project;
}

describe("the packed package", SLOW, () => {
  let tarball;
  let project;
  beforeAll(async () => {
    symlinkSync(join(ROOT, "node_modules"), join(copy, "node_modules"));
    tarball = join(copy, (await run(copy, "npm", "pack", "--silent")).trim().split("\n").at(-1));
    project = await install("from-tarball", {}, tarball);
    cpSync(FIXTURES, project, { recursive: true });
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

  it("depends on exactly the packages that it imports, and names the licences of those that it holds", () => {
    const home = join(project, "node_modules/verimux");
    const code = readdirSync(join(home, "dist"), { recursive: true })
      .filter((file) => file.endsWith(".js"))
      .map((file) => readFileSync(join(home, "dist", file), "utf8"));
    const names = code.join("\n").matchAll(/(?:^import .*|await import\()"((?:@[\w-]+\/)?[\w][\w.-]*)[/"]/gm);
    const imported = new Set(Array.from(names, ([, name]) => name).filter((name) => !isBuiltin(name)));
    imported.delete("verimux"); // The text of the file that `verimux init` writes.
    const { dependencies } = JSON.parse(readFileSync(join(home, "package.json"), "utf8"));
    expect([...imported].sort()).toEqual(Object.keys(dependencies).sort());
    expect(existsSync(join(project, "node_modules/@prisma"))).toBe(false);
    expect(readFileSync(join(home, "dist/THIRD-PARTY-LICENSES.txt"), "utf8")).toMatch(/^@prisma\/client .*^p-retry /ms);
  });

  async function expectToServe(folder, program) {
    const urls = await freshUrls();
    const output = await run(folder, process.execPath, "-r", join(FIXTURES, "watch-globals.cjs"), program, ...urls);
    const [results, globals] = output.trim().split("\n").map(JSON.parse);
    expect(results).toEqual(urls.map(() => ({ outcome: "match", changes: 1, page: true, gateway: 401 })));
    expect(globals).toEqual([]);
  }

  it("serves on each database and touches no global", () => expectToServe(project, "server.mjs"));

  it.each([
    ["cjs", "server.cjs", ""],
    [
      "esm",
      "server.mjs",
      'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);',
    ],
  ])("does so from a %s bundle that has only libsql beside it", async (format, file, banner) => {
    const folder = join(scratch, format);
    const { warnings } = buildSync({
      entryPoints: [join(project, "server.mjs")],
      outfile: join(folder, file),
      bundle: true,
      platform: "node",
      format,
      external: ["libsql"],
      banner: { js: banner },
    });
    expect(warnings).toEqual([]);
    mkdirSync(join(folder, "node_modules"));
    symlinkSync(join(project, "node_modules/libsql"), join(folder, "node_modules/libsql"));
    await expectToServe(folder, file);
  });

  it.each(["selection", "fields"])("has a verimux/%s that needs neither Node nor another package", (name) => {
    const { outputFiles, metafile } = buildSync({
      stdin: { contents: `export * from "verimux/${name}"`, resolveDir: project },
      bundle: true,
      globalName: "entry",
      metafile: true,
      write: false,
    });
    expect(Object.keys(metafile.inputs).filter((path) => /node_modules\/(?!verimux\/)/.test(path))).toEqual([]);
    expect(outputFiles[0].text.length).toBeLessThan(60_000);
    expect(runInNewContext(`${outputFiles[0].text}; Object.keys(entry).length`)).toBeGreaterThan(0);
  });

  it("works with a second copy of itself", async () => {
    expect(JSON.parse(await run(project, process.execPath, "two-copies.mjs"))).toEqual({
      copies: 2,
      recognised: true,
      attempts: ["unsupported"],
      status: 200,
    });
  });

  it("satisfies publint and arethetypeswrong", async () => {
    expect(await tool(scratch, "publint", "run", tarball, "--strict")).toContain("All good");
    const report = await tool(scratch, "attw", tarball, "--no-definitely-typed", "--no-color");
    expect(report).toContain("No problems found");
  });

  /** With the versions and the settings that `nest new` of NestJS 11 gives. */
  describe("in a NestJS project", () => {
    const packages = `@nestjs/common@11 @nestjs/core@11 @nestjs/testing@11 reflect-metadata@0.2 rxjs@7
      jest@30 ts-jest@29 typescript@5 @types/jest@30 @types/node@24`.split(/\s+/);
    const jest = {
      moduleFileExtensions: ["js", "json", "ts"],
      rootDir: "src",
      testRegex: ".*\\.spec\\.ts$",
      transform: { "^.+\\.(t|j)s$": "ts-jest" },
      testEnvironment: "node",
    };
    const compilerOptions = {
      module: "nodenext",
      esModuleInterop: true,
      isolatedModules: true,
      declaration: true,
      emitDecoratorMetadata: true,
      experimentalDecorators: true,
      target: "ES2023",
      skipLibCheck: true,
      strictNullChecks: true,
    };
    let app;
    const write = (file, text) => writeFileSync(join(app, file), text);
    beforeAll(async () => {
      app = await install("nest", { jest }, tarball, ...packages);
      cpSync(join(FIXTURES, "nest"), join(app, "src"), { recursive: true });
      write("src/verimux.module.ts", firstExampleOf("docs/frameworks.md"));
      write("tsconfig.json", JSON.stringify({ compilerOptions, include: ["src"] }));
    }, INSTALL_MS);

    it("passes the README's example and the manual's module under Jest, and leaves nothing running", async () => {
      const [, imports, body] = /^((?:import .*\n)+)([\s\S]*)/.exec(FIRST_EXAMPLE);
      write(
        "src/readme.spec.ts",
        `${imports}
        it("runs", async () => {
          const log = jest.spyOn(console, "log").mockImplementation();
          ${body}
          expect(log.mock.calls).toEqual([["match", expect.stringMatching(/^[AB]$/)]]);
        }, 60_000);`,
      );
      const { stdout, stderr } = await promisify(execFile)("node_modules/.bin/jest", ["--detectOpenHandles"], {
        cwd: app,
        // Jest never ends while anything is left running.
        timeout: 120_000,
        env: { ...env, DATABASES: JSON.stringify(await freshUrls()) },
      });
      expect(stderr).toContain("Test Suites: 2 passed, 2 total");
      expect(stdout + stderr).not.toMatch(/open handle|torn down|after tests are done|did not exit/);
      expect(await run(app, "node_modules/.bin/tsc", "--noEmit")).toBe("");
    });

    // TypeScript 7, which builds this package, has dropped the resolution that `commonjs` implies in 5.
    it.each([
      [5, "commonjs", "node10", ["ts"]],
      [5, "node16", "node16", ["cts", "mts"]],
      [7, "nodenext", "nodenext", ["cts", "mts"]],
      [7, "preserve", "bundler", ["ts"]],
    ])("has types that hold in TypeScript %i with module %s", async (version, module, moduleResolution, kinds) => {
      const files = kinds.map((kind) => `typed-use.${kind}`);
      for (const file of files) cpSync(join(FIXTURES, "typed-use.ts"), join(app, file));
      const strict = { strict: true, skipLibCheck: false, declaration: true, noEmit: true, esModuleInterop: true };
      const settings = { ...strict, module, moduleResolution, target: "es2022", lib: ["es2023"], types: ["node"] };
      write("types.json", JSON.stringify({ compilerOptions: settings, files }));
      expect(await run(app, join(version === 5 ? app : ROOT, "node_modules/.bin/tsc"), "-p", "types.json")).toBe("");
    });
  });
});

it(
  "installs from a git URL and runs the README's first example",
  async () => {
    const project = await install("from-git", {}, `git+${pathToFileURL(copy)}`);
    expect(await run(project, process.execPath, "first.mjs")).toMatch(/^match [AB]\n$/);
  },
  INSTALL_MS,
);
