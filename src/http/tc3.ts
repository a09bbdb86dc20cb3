import { createHmac, hash } from "node:crypto";

const hmac = (key: string | Buffer, text: string) => createHmac("sha256", key).update(text);

/** Gives the TC3-HMAC-SHA256 Authorization header for a JSON POST to a Tencent Cloud service. */
export function tc3Signer(service: string, url: string) {
  // As in Tencent's own SDK, the host is signed without its port.
  const { hostname, pathname } = new URL(url);
  const canonical = `POST\n${pathname}\n\ncontent-type:application/json\nhost:${hostname}\n\ncontent-type;host\n`;
  // The key depends on the secret and the UTC day alone, and takes three of the four HMACs.
  let derived: { secretKey: string; day: number; scope: string; key: Buffer } | undefined;

  return (
    { secretId, secretKey }: { secretId: string; secretKey: string },
    body: string,
    timestamp: number,
  ): string => {
    const day = Math.floor(timestamp / 86_400);
    if (derived?.day !== day || derived.secretKey !== secretKey) {
      const date = new Date(timestamp * 1000).toISOString().slice(0, 10);
      const key = hmac(hmac(hmac(`TC3${secretKey}`, date).digest(), service).digest(), "tc3_request").digest();
      derived = { secretKey, day, scope: `${date}/${service}/tc3_request`, key };
    }
    const digest = hash("sha256", canonical + hash("sha256", body));
    const signature = hmac(derived.key, `TC3-HMAC-SHA256\n${timestamp}\n${derived.scope}\n${digest}`).digest("hex");
    return `TC3-HMAC-SHA256 Credential=${secretId}/${derived.scope}, SignedHeaders=content-type;host, Signature=${signature}`;
  };
}
