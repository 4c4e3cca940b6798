import { createContext, Script } from "node:vm";
import { Validator } from "@cfworker/json-schema";
import { quote } from "../../../protocol/errors.ts";
import { isJsonObject, type JsonObject, parseJson } from "../../../protocol/json.ts";
import type { TextFormat } from "../../../protocol/request.ts";
import { RemediableError } from "../../../turn/backend.ts";

/** A client's pattern can take for ever on a short text, and only a script can be interrupted. */
const TIME_LIMIT_MS = 100;
const timed = { script: new Script("check()"), context: createContext({}) };

/** Holds a finished answer to `text.format`, since an engine may ignore its constraint. */
export function checkFormat(answer: string, format: TextFormat | undefined): void {
  if (!format || format.type === "text") return;

  const value = parseJson(answer);
  if (value === undefined) throw violation(`is not JSON: ${quote(answer)}`);
  if (format.type === "json_object" && !isJsonObject(value)) throw violation("is not an object");

  const fault = format.type === "json_schema" && faultIn(value, format.schema);
  if (fault) throw violation(`does not fit the schema ${fault}`);
}

/** A schema that cannot be evaluated, or not in time, proves nothing against the answer. */
function faultIn(value: unknown, schema: JsonObject): string | undefined {
  let fault: string | undefined;
  timed.context.check = () => {
    const error = new Validator(schema, "2020-12").validate(value).errors.at(-1);
    fault = error && `at ${quote(error.instanceLocation)}: ${quote(error.error, 300)}`;
  };

  try {
    timed.script.runInContext(timed.context, { timeout: TIME_LIMIT_MS });
    return fault;
  } catch {
    return undefined;
  } finally {
    timed.context.check = undefined;
  }
}

function violation(fault: string): RemediableError {
  return new RemediableError(
    "repeat",
    "formatViolated",
    `The model's answer ${fault}. Try again, or simplify 'text.format'.`,
    { param: "text.format" },
  );
}
