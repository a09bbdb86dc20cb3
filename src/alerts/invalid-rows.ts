import { hash } from "node:crypto";
import type { ConfigCache } from "../config/cache.js";
import type { Entry } from "../config/row.js";
import { ROW_SCOPES, type RowScope } from "../fields/field.js";
import { wordIssue } from "../fields/issues.js";
import { DEFAULTS, offerKey } from "../fields/rows.js";
import { readSubjects, retireSubjects } from "../store/alerts.js";
import type { Database } from "../store/database.js";
import type { Language } from "./alert.js";
import type { Draft } from "./draft.js";
import type { AlertRecorder } from "./recorder.js";

const INVALID = "invalid\t";

const digest = (text: string) => hash("sha256", text, "base64url");
const rowTopic = (scope: RowScope, name: string) => `${INVALID}${digest(`${scope}/${name}`)}\t`;

interface InvalidRowsContext {
  database: Database;
  config: ConfigCache;
  recorder: AlertRecorder;
  language: Language;
}

function draftOf({ config, language }: InvalidRowsContext, scope: RowScope, row: Entry<RowScope>): Draft {
  const reasonIn = (language: Language) =>
    row.issues.map((issue) => `${issue.field}: ${wordIssue(issue, language)}`).join("; ");
  const { provider: name, product } = scope === "offer" ? offerKey(row.name) : { provider: row.name, product: null };
  const fields = "timeZone" in row.fields ? row.fields : (config.rows.provider.get(name)?.fields ?? DEFAULTS.provider);
  return {
    subject: rowTopic(scope, row.name) + digest(reasonIn("en")),
    type: "config_invalid",
    scope: scope === "source" ? "source" : "provider",
    entry: { name, fields: { ...fields, channels: row.fields.channels ?? fields.channels } },
    // SQL can give an offer a longer product than the alert's column holds.
    facts: { reason: reasonIn(language), product: product && [...product].slice(0, 64).join("") },
  };
}

/**
 * Raises one alert for each way in which a row is invalid, however many processes and restarts see it, until the row
 * is corrected. Call it once the rows have been read.
 */
export async function watchInvalidRows(context: InvalidRowsContext): Promise<void> {
  const { database, config, recorder } = context;
  const raise = (scope: RowScope, row: Entry<RowScope>) =>
    recorder.consider(rowTopic(scope, row.name), () => draftOf(context, scope, row));
  const forget = (topic: string) =>
    recorder.consider(`corrected/${topic}`, async (session) => {
      await retireSubjects(session, await readSubjects(session, topic));
      return undefined;
    });

  // Rows may have been corrected while no process was there to see it.
  const raised = await database.read((session) => readSubjects(session, INVALID));
  const corrected = new Set(raised.map((subject) => subject.slice(0, subject.lastIndexOf("\t") + 1)));
  for (const scope of ROW_SCOPES) {
    for (const row of config.rows[scope].values()) {
      if (row.issues.length === 0) continue;
      corrected.delete(rowTopic(scope, row.name));
      raise(scope, row);
    }
  }
  for (const topic of corrected) forget(topic);

  config.onRow<RowScope>((scope, name, row, before) => {
    if (row?.issues.length) raise(scope, row);
    else if (before?.issues.length) forget(rowTopic(scope, name));
  }, ROW_SCOPES);
}
