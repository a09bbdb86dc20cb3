// One node of the jobs benchmark. It tells its parent of each run, and on request of its statements and CPU time.
import { createVerifier } from "../../build/index.js";
import { Session } from "../../build/store/session.js";
import { SILENT } from "./support.mjs";

let statements = 0;
for (const method of ["query", "run", "control"]) {
  const original = Session.prototype[method];
  Session.prototype[method] = function (argument) {
    statements++;
    return original.call(this, argument);
  };
}

const [database, count] = process.argv.slice(2);
const verifier = await createVerifier({ database, providers: {}, logger: SILENT, jobs: Number(count) > 0 });
for (let index = 0; index < Number(count); index++) {
  verifier.jobs.define(`job-${index}`, { everyMs: 3_600_000 }, ({ name }) => process.send({ ran: name }));
}

process.on("message", async (command) => {
  if (command === "close") await verifier.close();
  const { user, system } = process.cpuUsage();
  process.send({ statements, cpuMs: (user + system) / 1000 });
});
process.on("disconnect", () => process.exit());
process.send("ready");
