#!/usr/bin/env node
import { CommanderError } from "commander";
import { EXIT, reportFailure } from "./failure.js";
import { createProgram } from "./program.js";

const streams = [process.stdout, process.stderr];

async function main(): Promise<void> {
  for (const stream of streams) {
    stream.on("error", ({ code, message }: NodeJS.ErrnoException) => {
      // A reader that has seen enough, such as `head`, is no error.
      if (code === "EPIPE" || stream === process.stderr) return;
      process.stderr.write(`verimux: Cannot write the output: ${message}\n`);
      process.exitCode = EXIT.failed;
    });
  }
  const program = createProgram();
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
    else process.exitCode = reportFailure(error, program.opts().json);
  }
  await Promise.all(streams.map((stream) => new Promise((flushed) => stream.write("", () => setImmediate(flushed)))));
  // A configuration file may have left timers or sockets open.
  process.exit();
}

void main();
