import { readFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { temporaryDatabase } from "../support/database.ts";
import {
  describeOnDatabases,
  eventually,
  leftIn,
  longText,
  SMALL_CHUNKS,
  startFiles,
} from "./support.ts";

const HANDBOOK = {
  refunds: "Refunds are paid within 14 days. A refund goes to the card that the customer used.",
  shipping: "Orders ship within 2 days. The customer pays for shipping.",
  holidays: "Every employee has 30 days of holiday. The customer service closes in August.",
  chinese: "北京是中国的首都。熊猫生活在四川。",
  japanese: "東京タワーは港区にあります。",
  korean: "서울은 대한민국의 수도입니다.",
  thai: "กรุงเทพมหานครเป็นเมืองหลวงของประเทศไทย",
  accents: "Le café ferme à Zürich, Hauptstraße 5. Ёлка. ＦＵＬＬ ﬁnal",
  code: "function parse_invoice(ERR-4012) { return null; }",
  hamlet: "To be or not to be.",
};

describeOnDatabases("a search by keyword", (freshDatabase) => {
  it("finds a question by any of its words, in any script, and takes nothing for syntax", async () => {
    const { storeOf, found, search, logs } = await startFiles(await freshDatabase());
    const store = await storeOf(HANDBOOK);
    const best = {
      "How long until a customer is refunded?": "refunds",
      "When does my order get shipped": "shipping",
      中国的首都是哪里: "chinese",
      猫: "chinese",
      タワーはどこ: "japanese",
      대한민국: "korean",
      เมืองหลวง: "thai",
      CAFE: "accents",
      "Zu\u0308rich": "accents",
      hauptstrasse: "accents",
      елка: "accents",
      full: "accents",
      final: "accents",
      invoices: "code",
      "err-4012": "code",
      "to be": "hamlet",
      "\"holiday* NEAR( AND -x ^ :* & | ! <-> \\ ' \0 \ud800": "holidays",
    };
    for (const [query, name] of Object.entries(best))
      expect((await found(store, query))[0], query).toBe(name);
    for (const query of ["walrus", "?!", " ", "'); drop table chunks; --"])
      expect(await found(store, query)).toEqual([]);

    // Both databases give these very scores.
    const results = await search(store, "customer refund");
    expect(results.map(({ filename, score }) => [filename, Number(score.toFixed(2))])).toEqual([
      ["refunds", 0.84],
      ["shipping", 0.4],
      ["holidays", 0.37],
    ]);
    expect(results[0]).toEqual({
      file_id: store.ids.refunds,
      filename: "refunds",
      score: expect.any(Number),
      attributes: {},
      content: [{ type: "text", text: HANDBOOK.refunds }],
    });
    expect(
      await found(store, "customer refund", { ranking_options: { score_threshold: 0.5 } }),
    ).toEqual(["refunds"]);
    expect(await found(store, "customer refund", { max_num_results: 2 })).toEqual([
      "refunds",
      "shipping",
    ]);
    expect((await found(store, ["refund", "refunds", "holiday"])).sort()).toEqual([
      "holidays",
      "refunds",
    ]);
    expect(logs.filter(({ msg }) => msg.includes("by keyword alone"))).toHaveLength(1);
  });

  it("gives the same scores whatever other tenants and other stores hold", async () => {
    const { storeOf, search, other } = await startFiles(await freshDatabase());
    const store = await storeOf({ a: "A walrus and a seal.", b: "A seal." });
    const before = await search(store, "walrus seal");
    const noise = { c: { text: longText("walrus", 100), chunking_strategy: SMALL_CHUNKS } };
    await Promise.all([other.storeOf(noise), storeOf(noise)]);
    expect(before).toHaveLength(2);
    expect(await search(store, "walrus seal")).toEqual(before);
  });

  it("keeps to the files that pass its filter", async () => {
    const { storeOf, found } = await startFiles(await freshDatabase());
    const store = await storeOf({
      a: { text: "A report.", attributes: { year: 2024, team: "sales", draft: true } },
      b: { text: "A report.", attributes: { year: 2026, team: "legal", draft: false } },
      c: { text: "A report.", attributes: { year: "2025" } },
    });
    const is = (key, type, value) => ({ type, key, value });
    const cases = [
      [is("year", "eq", 2024), "a"],
      [is("year", "eq", "2024"), ""],
      [is("draft", "eq", false), "b"],
      [is("team", "ne", "sales"), "bc"],
      [is("year", "gt", 2024), "b"],
      [is("year", "gte", 2024), "ab"],
      [is("team", "lt", "sales"), "b"],
      [is("year", "lte", "2025"), "c"],
      [is("year", "in", [2026, "2025"]), "bc"],
      [is("team", "nin", ["legal"]), "ac"],
      [is("constructor", "gt", ""), ""],
      [
        {
          type: "or",
          filters: [
            is("year", "eq", "2025"),
            { type: "and", filters: [is("draft", "eq", true), is("year", "lt", 2030)] },
          ],
        },
        "ac",
      ],
    ];
    for (const [filters, names] of cases) {
      expect(
        (await found(store, "report", { filters })).sort().join(""),
        JSON.stringify(filters),
      ).toBe(names);
    }
  });

  it("never finds a deleted file, in any store, and its rows are erased", async () => {
    const db = await freshDatabase();
    const { sdk, storeOf, found } = await startFiles(db);
    const first = await storeOf({
      a: { text: longText("walrus", 1000), chunking_strategy: SMALL_CHUNKS },
    });
    const second = await sdk.vectorStores.create({});
    await sdk.vectorStores.files.createAndPoll(second.id, { file_id: first.ids.a });
    expect(await found(second, "walrus")).toHaveLength(10);

    await sdk.files.delete(first.ids.a);
    expect([await found(first, "walrus"), await found(second, "walrus")]).toEqual([[], []]);
    await eventually(() => leftIn(db)).toEqual({ vector_stores: 2, file_batches: 1 });
  });
});

describe("an SQLite file", () => {
  it("keeps no trace of a deleted file's text, name or attributes", async () => {
    const db = temporaryDatabase();
    const { sdk, storeOf, found } = await startFiles(db);
    const store = await storeOf({
      "zanzibar.txt": { text: "The word is zanzibar.", attributes: { a: "zanzibar" } },
    });
    expect(await found(store, "zanzibar")).toHaveLength(1);
    const hasWord = () =>
      ["", "-wal"].some((suffix) => readFileSync(db + suffix).includes("zanzibar"));
    expect(hasWord()).toBe(true);
    await sdk.files.delete(store.ids["zanzibar.txt"]);
    await eventually(hasWord).toBe(false);
  });
});
