// What the commands' declarations share. `--help` loads every file of commands/, so those load the library and the
// file readers only when they run.
import { type Command, InvalidArgumentError } from "commander";
import { Mistake } from "./failure.js";
import { quote } from "./text.js";

export const addCommand = (parent: Command, syntax: string, description: string, isDefault = false) =>
  parent.command(syntax, { isDefault }).description(description);

/** A command's action. `run` gets the options, the global ones included, and then the arguments. */
export function action<Args extends unknown[]>(run: (...args: Args) => Promise<void>) {
  return function (this: Command): Promise<void> {
    return Reflect.apply(run, null, [this.optsWithGlobals(), ...this.processedArgs]);
  };
}

/** Parses an option that is a whole number. */
export const whole = (min: number, max: number) => (text: string) => {
  const value = /^[+-]?(\d+|\d{1,3}(,\d{3})+)$/.test(text) ? Number(text.replaceAll(",", "")) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
};

export const withAuthor = (command: Command) => command.option("--by <who>", "who is doing this, for the history");

export const withFileOptions = (command: Command) =>
  command
    .option("--encoding <name>", "of a text file, such as gbk or utf-16le", "utf-8")
    .option("--sheet <name>", "which sheet of a workbook, if several fit or it is hidden");

export const withRowFilters = (command: Command, verb: string) =>
  command.option("--source <name>", `${verb} this source`).option("--provider <name>", `${verb} this provider`);

/** Reads a report's `--by`. */
export function dimensionsOf<Name extends string>(text: string, names: readonly Name[]): Name[] {
  const words = text === "none" ? [] : text.toLowerCase().split(/[\s,，]+/);
  return [...new Set(words.filter(Boolean))].map((word) => {
    const dimension = names.find((name) => name === word);
    if (dimension) return dimension;
    throw new Mistake("USAGE", `--by takes ${names.join(", ")} or none, and not ${quote(word)}.`);
  });
}
