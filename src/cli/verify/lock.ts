import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { isSystemError, Mistake } from "../failure.js";

function isRunning(pid: number): boolean {
  // In a container every run may get the same id.
  if (!(pid > 0) || pid === process.pid) return false;
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return isSystemError(error) && error.code === "EPERM";
  }
}

/** Keeps two runs from paying for the same rows. A killed run's lock is taken over. Returns its release. */
export function lock(path: string): () => void {
  try {
    writeFileSync(path, String(process.pid), { flag: "wx" });
    return () => rmSync(path, { force: true });
  } catch (error) {
    if (!isSystemError(error) || error.code !== "EEXIST") throw error;
  }
  const holder = Number(readFileSync(path, "utf8"));
  if (isRunning(holder)) {
    throw new Mistake("REFUSED", `Process ${holder} is checking this file already. If it is not, delete ${path}.`);
  }
  rmSync(path, { force: true });
  return lock(path);
}
