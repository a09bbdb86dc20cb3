import { readFileSync } from "node:fs";
import { isIP } from "node:net";
import type { ConnectionOptions } from "node:tls";
import { z } from "zod";
import { badUrl } from "../url.js";

/** Both servers' words for each mode. Those that would fall back to plain text elsewhere do not here. */
const MODES = {
  disable: "off",
  disabled: "off",
  allow: "encrypt",
  prefer: "encrypt",
  preferred: "encrypt",
  require: "encrypt",
  required: "encrypt",
  "no-verify": "no-verify",
  "verify-ca": "verify-ca",
  "verify-full": "verify-full",
  "verify-identity": "verify-full",
} as const;

const flag = z.stringbool().optional();
const text = z.string().optional();

function parseJson(value: string): unknown {
  try {
    return JSON.parse(value);
  } catch {
    return value;
  }
}

/** Node's TLS options, as mysql2 takes them in a URL. */
const nodeOptions = z.strictObject({
  rejectUnauthorized: z.boolean().optional(),
  minVersion: z.enum(["TLSv1.2", "TLSv1.3"]).optional(),
});

export const tlsParameters = z.object({
  ssl: z
    .union(
      [
        z.stringbool(),
        z.enum(["require", "verify-full"]).transform(() => true),
        z
          .enum(["no-verify", "skip-verify"])
          .transform((): z.infer<typeof nodeOptions> => ({ rejectUnauthorized: false })),
        z.string().transform(parseJson).pipe(nodeOptions),
      ],
      'must be true, false or JSON such as {"rejectUnauthorized":true}',
    )
    .optional(),
  sslmode: z
    .string()
    .transform((mode) => mode.toLowerCase().replace("_", "-"))
    .pipe(z.enum(Object.keys(MODES) as (keyof typeof MODES)[]))
    .transform((mode) => MODES[mode])
    .optional(),
  requireSSL: flag,
  sslaccept: z.enum(["strict", "accept_invalid_certs"]).optional(),
  verifyServerCertificate: flag,
  trustServerCertificate: flag,
  ssl_verify_identity: flag,
  tlsVersions: z
    .string()
    .regex(/^(TLSv1(\.[123])?,?)+$/, "must be a list such as TLSv1.2,TLSv1.3")
    .optional(),
  "ssl-ca": text,
  "ssl-cert": text,
  "ssl-key": text,
  sslidentity: text,
  sslpassword: text,
});

export function readNamedFile(parameter: string, path: string | undefined): Buffer | undefined {
  try {
    return path ? readFileSync(path) : undefined;
  } catch {
    throw badUrl(`the file named by ${parameter} cannot be read`);
  }
}

/** What several parameters say on one question. To let one of them win could weaken what another asks for. */
function agreed(question: string, answers: (boolean | undefined)[]): boolean | undefined {
  const given = new Set(answers.filter((answer) => answer !== undefined));
  if (given.size > 1) throw badUrl(`has parameters that contradict each other on whether to ${question}`);
  return [...given][0];
}

/** The TLS that a URL asks for: `false` for none, and `undefined` if it does not say. */
export function tlsOf(
  kind: "postgresql" | "mysql",
  given: z.infer<typeof tlsParameters>,
  host: string,
): ConnectionOptions | false | undefined {
  const { ssl, sslmode: mode, sslaccept, trustServerCertificate: trusts } = given;
  const options = typeof ssl === "object" ? ssl : {};
  const systemCas = given["ssl-ca"] === "system";
  const caPath = systemCas ? undefined : given["ssl-ca"];
  const wantsName = systemCas || given.ssl_verify_identity || sslaccept === "strict" || options.rejectUnauthorized;
  const verifies = agreed("check the certificate", [
    mode === "no-verify" ? false : mode?.startsWith("verify") || undefined,
    sslaccept && sslaccept === "strict",
    options.rejectUnauthorized,
    given.verifyServerCertificate,
    trusts === undefined ? undefined : !trusts,
    wantsName || undefined,
  ]);
  const stated = agreed("use TLS", [
    mode && mode !== "off",
    ssl === undefined ? undefined : ssl !== false,
    given.requireSSL || verifies || undefined,
  ]);
  const implied = verifies ?? caPath ?? given["ssl-cert"] ?? given.sslidentity ?? given.tlsVersions;
  if (stated === false || (stated ?? implied) === undefined) return stated as false | undefined;

  // As in the servers' own clients, "require" checks the certificate only if a CA is given.
  const rejectUnauthorized = verifies ?? (mode !== "encrypt" || !!caPath);
  const caOnly = kind === "mysql" ? mode === "verify-ca" : !!caPath && (mode === "verify-ca" || mode === "encrypt");
  const minVersion = given.tlsVersions === "TLSv1.3" ? "TLSv1.3" : options.minVersion;
  return {
    host,
    servername: isIP(host) ? undefined : host,
    ca: readNamedFile("sslrootcert or ssl-ca", caPath),
    cert: readNamedFile("ssl-cert", given["ssl-cert"]),
    key: readNamedFile("ssl-key", given["ssl-key"]),
    pfx: readNamedFile("sslidentity", given.sslidentity),
    passphrase: given.sslpassword,
    rejectUnauthorized,
    ...(minVersion && { minVersion }),
    ...(caOnly && !wantsName && { checkServerIdentity: () => undefined }),
  };
}
