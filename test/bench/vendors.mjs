// Local vendors in a process of their own, so that their work is not counted as the client's.
import * as testing from "verimux/testing";

const names = ["startJsonVendor", "startTencent", "startAlibaba", "startJuhe", "startBaidu", "startAlibabaMarket"];
const started = await Promise.all(names.map(async (name) => [name, (await testing[name]()).options]));
process.send(Object.fromEntries(started));
process.on("disconnect", () => process.exit());
