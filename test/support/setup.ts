import { SERVER_VARIABLES } from "./sql.mjs";

/** Says which servers' suites are skipped. In CI none may be. */
export function setup() {
  // Every server in the tests is local, and a proxy could not reach it.
  for (const name of ["no_proxy", "NO_PROXY"]) process.env[name] = `127.0.0.1,localhost,${process.env[name] ?? ""}`;
  const missing = Object.entries(SERVER_VARIABLES).filter(([, variable]) => !process.env[variable]);
  if (missing.length === 0) return;
  const line = `Skipping the suites for ${missing.map(([kind, variable]) => `${kind} (set ${variable})`).join(" and ")}.`;
  if (process.env.VERIMUX_TEST_ALL) throw new Error(line);
  console.log(line);
}
