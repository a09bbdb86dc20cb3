import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { person, serve } from "./support.js";

test("a host's tracing sees no URL or key of ours and adds no header, and its own requests are traced", async () => {
  const received = [];
  const { url } = await serve(({ url, headers }, response) => {
    received.push({ url, traced: "traceparent" in headers || "baggage" in headers });
    response.end('{"errcode":0}');
  });
  const host = `${import.meta.dirname}/traced-host.mjs`;
  const { stdout } = await promisify(execFile)(process.execPath, [host, url], { env: {} });

  const check = { url: `/hunter2/check?${new URLSearchParams(person)}`, traced: false };
  const others = [
    { url: "/robot?key=hunter2", traced: false },
    { url: "/own?page=1", traced: true },
  ];
  expect(received).toEqual([check, check, ...others]);
  expect(stdout).not.toMatch(/hunter2|11010519491231002X|张三|%E5%BC%A0/);
  const { spans, paths } = JSON.parse(stdout);
  expect(JSON.stringify(spans)).toContain("/own?page=1");
  expect(spans.filter(({ name }) => name.includes("verimux")).length).toBeGreaterThanOrEqual(2);
  expect(new Set(paths)).toEqual(new Set(["/", "/own?page=1"]));
});
