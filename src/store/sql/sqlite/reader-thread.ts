import { parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../../protocol/errors.ts";
import { SqliteConnection } from "./connection.ts";

export interface ReaderCommand {
  sql: string;
  parameters: readonly unknown[];
  /** The path of an extension that the statement may need. */
  extension: string | undefined;
}

export type ReaderReply<Row> = { rows: Row[] } | { failure: string };

let connection: SqliteConnection | undefined;
let loadedExtension: string | undefined;

parentPort?.on("message", (command: ReaderCommand | "close") => {
  if (command !== "close") return parentPort?.postMessage(read(command));
  connection?.file.close();
  parentPort?.close();
});

function read({ sql, parameters, extension }: ReaderCommand): ReaderReply<unknown> {
  try {
    connection ??= new SqliteConnection(workerData, { readonly: true, fileMustExist: true });
    if (extension && extension !== loadedExtension) connection.file.loadExtension(extension);
    loadedExtension = extension;
    return { rows: connection.run(sql, parameters) };
  } catch (error) {
    return { failure: messageOf(error) };
  }
}
