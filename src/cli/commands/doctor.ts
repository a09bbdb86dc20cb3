import type { Command } from "commander";
import type { Globals } from "../context.js";
import { EXIT } from "../failure.js";
import { action, addCommand } from "../options.js";
import { present } from "../output.js";
import { say } from "../text.js";

async function doctor(options: Globals): Promise<void> {
  const { examine } = await import("../checks.js");
  const checks = await examine(options);
  const ok = checks.every(({ status }) => status !== "fail");
  if (!ok) process.exitCode = EXIT.failed;
  present(options, { ok, checks }, () =>
    say(...checks.map(({ check, status, message }) => `${status.padEnd(6)}${check.padEnd(10)}${message}`)),
  );
}

export function addDoctorCommand(program: Command): void {
  addCommand(program, "doctor", "check the database, schema, rows, adapters and channels").action(action(doctor));
}
