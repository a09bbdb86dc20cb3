type Log = (fields: object, message: string) => void;

/** The part of pino's interface that the library uses. */
export interface Logger {
  debug: Log;
  info: Log;
  warn: Log;
  error: Log;
}

const quiet: Log = () => {};
const print: Log = (_fields, message) => console.warn(`verimux: ${message}`);

/** With no logger given, warnings and errors still reach standard error. */
export const defaultLogger: Logger = { debug: quiet, info: quiet, warn: print, error: print };

/** A logger that throws must not lose a paid answer or a count. */
export function guarded(logger: Logger): Logger {
  const level =
    (name: keyof Logger): Log =>
    (fields, message) => {
      try {
        const result: unknown = logger[name](fields, message);
        if (result instanceof Promise) result.catch(() => {});
      } catch {}
    };
  return { debug: level("debug"), info: level("info"), warn: level("warn"), error: level("error") };
}
