const VARIABLES = { PostgreSQL: "VERIMUX_TEST_POSTGRES_URL", MySQL: "VERIMUX_TEST_MYSQL_URL" };

/** Says which servers' suites are skipped. In CI none may be. */
export function setup() {
  const missing = Object.entries(VARIABLES).filter(([, variable]) => !process.env[variable]);
  if (missing.length === 0) return;
  const line = `Skipping the suites for ${missing.map(([name, variable]) => `${name} (set ${variable})`).join(" and ")}.`;
  if (process.env.VERIMUX_TEST_ALL) throw new Error(line);
  console.log(line);
}
