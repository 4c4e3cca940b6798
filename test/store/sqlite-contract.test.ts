import { openStore } from "../../src/store/open.ts";
import { temporaryDatabase } from "../support/database.ts";
import { describeStoreContract } from "./contract.ts";

describeStoreContract("an SQLite file", () => openStore(temporaryDatabase()));
describeStoreContract("SQLite in memory", () => openStore(":memory:"));
