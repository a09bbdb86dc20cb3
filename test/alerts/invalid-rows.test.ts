import { describe, expect, it } from "vitest";
import { DATABASES } from "../support/databases.js";
import { eventually, setUp } from "../support/verifier.js";

describe.each(DATABASES)("an invalid offer on %s", (kind) => {
  it("is told to its provider's contact, in the process's language", async () => {
    const { verifier, database, alerts } = await setUp(kind, { language: "zh" });
    await verifier.providers.set("A", { contactName: "王工" });
    await database.sql("INSERT INTO verimux_offer (provider, product, unit_price) VALUES ('A', 'id_2', 'cheap')");
    const expected = {
      type: "config_invalid",
      scope: "provider",
      name: "A",
      product: "id_2",
      contact: { name: "王工" },
    };
    await eventually(() => expect(alerts).toMatchObject([expected]));
    expect(alerts[0].reason).toMatch(/^unitPrice: .*\p{Script=Han}/u);
  });
});
