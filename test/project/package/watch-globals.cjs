// Preloaded: prints the names of the globals that the program added or replaced. zod keeps two of its own.
const snapshot = () => new Map(Object.getOwnPropertyNames(globalThis).map((name) => [name, globalThis[name]]));
const before = snapshot();
process.on("exit", () => {
  const changed = [...snapshot()].filter(([name, value]) => !before.has(name) || !Object.is(before.get(name), value));
  console.log(JSON.stringify(changed.map(([name]) => name).filter((name) => !name.startsWith("__zod_"))));
});
