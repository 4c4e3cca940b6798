import { openSqlite } from "../../src/store/sqlite/connect.ts";
import { temporaryDatabase } from "../support/database.ts";
import { describeStoreContract } from "./contract.ts";

describeStoreContract("an SQLite file", () => openSqlite(temporaryDatabase()));
describeStoreContract("SQLite in memory", () => openSqlite(":memory:"));
