import type { ErrorBody } from "../../protocol/errors.ts";

/** Maps fields of a Responses request, such as `text.format`, to another API's names for them. */
export type FieldNames = ReadonlyMap<string, string>;

/** The run names fields as the Responses API does. This rewrites an error for another API. */
export function renameFields(error: ErrorBody, names: FieldNames): ErrorBody {
  const rename = (field: string) => names.get(field) ?? field;
  // A plain word such as `input` may as well be a client's name for a model or a tool.
  const isField = (word: string) => word === error.param || /[._]/.test(word);
  return {
    ...error,
    param: error.param && rename(error.param),
    message: error.message.replace(/'([a-z_.]+)'/g, (quoted, word: string) =>
      isField(word) ? `'${rename(word)}'` : quoted,
    ),
  };
}
