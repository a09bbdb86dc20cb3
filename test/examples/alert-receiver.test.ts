import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, it, onTestFinished } from "vitest";
import { webhook } from "../../src/alerts/channels/index.js";
import { alertOf } from "../alerts/channels/support.js";
import { WEBHOOK_SECRET } from "../support/channel-servers.js";

it("prints each signed alert once, and refuses the others", async () => {
  const child = spawn(
    process.execPath,
    [fileURLToPath(new URL("../../examples/alert-receiver.mjs", import.meta.url))],
    {
      env: { ...process.env, WEBHOOK_SECRET, PORT: "0" },
      stdio: ["ignore", "pipe", "inherit"],
    },
  );
  onTestFinished(() => void child.kill());
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  const nextLine = async () => (await lines.next()).value;
  const url = (await nextLine()).replace("Listening on ", "");

  const stranger = webhook({ url, secret: `whsec_${Buffer.alloc(32).toString("base64")}` });
  await expect(stranger.send(alertOf({ id: "unsigned", name: "other" }))).rejects.toThrow("HTTP 401");

  const [first, second] = [alertOf(), alertOf({ id: "alert-2", type: "exhausted", used: 10_000 }, "zh")];
  const channel = webhook({ url, secret: WEBHOOK_SECRET });
  for (const alert of [first, first, second]) await channel.send(alert);
  expect([await nextLine(), await nextLine()]).toEqual([`threshold: ${first.message}`, `exhausted: ${second.message}`]);
});
