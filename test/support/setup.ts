import { SERVER_VARIABLES } from "./sql.mjs";

/** Says which servers' suites are skipped. In CI none may be. */
export function setup() {
  const missing = Object.entries(SERVER_VARIABLES).filter(([, variable]) => !process.env[variable]);
  if (missing.length === 0) return;
  const line = `Skipping the suites for ${missing.map(([kind, variable]) => `${kind} (set ${variable})`).join(" and ")}.`;
  if (process.env.VERIMUX_TEST_ALL) throw new Error(line);
  console.log(line);
}
