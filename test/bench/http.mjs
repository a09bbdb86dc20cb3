// Over real HTTP to local vendors: the whole path beside the peer, and each adapter beside bare axios.
import { Agent } from "node:http";
import axios from "axios";
import * as verimux from "verimux";
import { startJsonVendor } from "verimux/testing";
import { compare, HEAD } from "./calls.mjs";
import { createPeer } from "./peer.mjs";
import {
  figure,
  helper,
  interleave,
  limitedVerifier,
  median,
  PERSON,
  printTable,
  rate,
  ratio,
  scoped,
  scratchDatabase,
  sideOf,
} from "./support.mjs";

const ADAPTERS = {
  httpProvider: "startJsonVendor",
  tencentIdentity: "startTencent",
  alibabaIdentity: "startAlibaba",
  juheIdentity: "startJuhe",
  baiduIdentity: "startBaidu",
  alibabaMarket: "startAlibabaMarket",
};

/** The client's own processor time, since on a small machine the vendor's process would limit the rate. */
async function microsecondsPerCall(side) {
  let calls = 0;
  const before = process.cpuUsage();
  await rate({ call: () => side(++calls) }, 32, 700);
  const { user, system } = process.cpuUsage(before);
  return (user + system) / calls;
}

export default function run() {
  return scoped(async (defer) => {
    const vendors = await helper("vendors.mjs", [], defer);
    // Functions do not cross to another process, so the JSON vendor's come from a twin here.
    const twin = await startJsonVendor();
    await twin.close();
    vendors.startJsonVendor = { ...twin.options, ...vendors.startJsonVendor };
    const { url, headers } = vendors.startJsonVendor;
    const httpAgent = new Agent({ keepAlive: true });
    defer(() => httpAgent.destroy());
    const client = axios.create({ httpAgent, headers });
    const post = async (person, signal) => (await client.post(url, person, { signal })).data;

    const database = await scratchDatabase("sqlite", defer);
    const provider = verimux.httpProvider(vendors.startJsonVendor);
    const ours = sideOf(
      await limitedVerifier(database, defer, { providers: { A: provider, B: provider, C: provider } }),
    );
    const peer = await createPeer("sqlite", database, defer, post);
    printTable("Calls a second through httpProvider", HEAD, [await compare("SQLite", ours, peer, 64, 1.8)]);

    const rows = [];
    for (const [name, vendor] of Object.entries(ADAPTERS)) {
      const adapter = verimux[name](vendors[vendor]);
      const address = vendors[vendor].url ?? vendors[vendor].endpoint;
      const signal = () => new AbortController().signal;
      // Bare axios signs nothing and reads nothing, so most of these servers refuse it. That only favours it.
      const bare = () => client.post(address, PERSON, { signal: signal(), validateStatus: null });
      const adapted = () => adapter.call(PERSON, { signal: signal(), requestId: "bench" });
      const [us, them] = await interleave([adapted, bare], microsecondsPerCall, 3);
      rows.push([name, figure(median(us)), figure(median(them)), ratio(them, us)]);
    }
    printTable(
      "Microseconds of the client's processor for one request, 32 in flight",
      ["Adapter", "verimux", "Bare axios", "Better by (range)"],
      rows,
    );
  });
}
