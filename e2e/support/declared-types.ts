import { readFileSync } from "node:fs";

/**
 * Reads the interfaces and unions of a generated declaration file, which has one member to a line
 * and four spaces to a level. A name inside a namespace is written with dots.
 */
export function readDeclarations(path) {
  const lines = readFileSync(path, "utf8")
    .replace(/\/\*\*.*?\*\//gs, "")
    .split("\n");
  const declared = new Map();
  const scopes = [];

  for (const line of lines) {
    const [, indent, kind, name, rest] =
      /^( *)(?:export )?(?:declare )?(namespace|interface|type) (\w+)(.*)/.exec(line) ?? [];
    if (kind) {
      scopes.splice(indent.length / 4, scopes.length, name);
      const members = /(?:=|extends) ([^;{]*)/.exec(rest)?.[1].match(/[\w.]+/g) ?? [];
      if (kind !== "namespace") declared.set(scopes.join("."), { members, fields: new Map() });
      continue;
    }
    const [, depth, field, type] = /^( +)(\w+)\??: (.*)/.exec(line) ?? [];
    if (depth?.length === 4 * scopes.length)
      declared.get(scopes.join("."))?.fields.set(field, type);
  }

  /** The fields of an interface and its parents, or of every member of a union. */
  function entriesOf(name) {
    const found = declared.get(name.replace(/^ResponsesAPI\./, ""));
    if (!found) throw new Error(`${path} declares no ${name}.`);
    return [...found.fields, ...found.members.flatMap(entriesOf)];
  }

  return {
    fieldsOf: (name) => entriesOf(name).map(([field]) => field),
    /** Every value that the `type` field can have. */
    typesOf: (name) =>
      entriesOf(name)
        .filter(([field]) => field === "type")
        .flatMap(([, type]) => [...type.matchAll(/'([^']+)'/g)].map((match) => match[1])),
  };
}
