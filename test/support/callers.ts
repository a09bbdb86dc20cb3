import { fork } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { onTestFinished } from "vitest";

export const machineTime = () => Number(process.hrtime.bigint()) / 1e6;

/** A child process with a verifier and the provider A. What its adapter does is added to `events`. */
export async function startCaller(events, settings) {
  const child = fork(new URL("caller.mjs", import.meta.url), [JSON.stringify(settings)], {
    execArgv: [],
    stdio: ["ignore", "pipe", "inherit", "ipc"],
  });
  const exited = once(child, "exit");
  const kill = () => {
    child.kill("SIGKILL");
    return exited;
  };
  onTestFinished(kill);
  createInterface(child.stdout).on("line", (line) => events.push(JSON.parse(line)));
  await once(child, "message");
  return {
    kill,
    keepCalling: (perSecond) => child.send({ perSecond }),
    async call(count, options) {
      child.send({ count, options });
      return (await once(child, "message"))[0];
    },
  };
}
