import { expect, test } from "vitest";
import { retryAfterMs, statusFailure } from "../../src/http/status.js";

test.each([
  [200, "unavailable", "maybe"],
  [302, "unavailable", "maybe"],
  [400, "unavailable", "no"],
  [401, "unauthorized", "no"],
  [402, "out_of_credit", "no"],
  [403, "unauthorized", "no"],
  [404, "unavailable", "no"],
  [408, "unavailable", "maybe"],
  [429, "throttled", "no"],
  [500, "unavailable", "maybe"],
  [503, "unavailable", "no"],
  [504, "unavailable", "maybe"],
])("%i is %s, billed %s", (status, kind, billed) => {
  expect(statusFailure({ status, headers: {}, body: "" })).toMatchObject({ status, kind, billed });
});

test.each([
  ["<html><head><title>403 Forbidden</title></head></html>", "unavailable"],
  ['\n<!-- waf --><!DOCTYPE HTML PUBLIC "-//IETF//DTD HTML 2.0//EN">', "unavailable"],
  ["<h1>Access denied</h1>", "unavailable"],
  ["<Error><Code>Forbidden</Code></Error>", "unauthorized"],
  [{ error: "<html>" }, "unauthorized"],
])("a 403 with the body %j is %s", (body, kind) => {
  expect(statusFailure({ status: 403, headers: {}, body })).toMatchObject({ kind, billed: "no" });
});

test.each([
  ["47", 47_000],
  ["0", 0],
  ["1.5", 1500],
  ["Wed, 15 Nov 2023 12:00:30 GMT", 30_000],
  ["Wed Nov 15 12:00:30 2023", 30_000],
  ["Wed, 15 Nov 2023 11:00:00 GMT", 0],
  ["-5", undefined],
  ["Soon", undefined],
  ["", undefined],
])("Retry-After: %s", (value, expected) => {
  const headers = { "retry-after": value, date: "Wed, 15 Nov 2023 12:00:00 GMT" };
  expect(retryAfterMs({ status: 429, headers, body: "" })).toBe(expected);
});
