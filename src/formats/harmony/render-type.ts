import { isJsonObject, type JsonObject } from "../../base/json.ts";
import { propertiesOf, requiredOf } from "../../protocol/json-schema/resolve.ts";

// The model was trained on the reference library's output, so its oddities are kept on purpose:
// the indentation, the repeated description of a nested object, the quotes that are not escaped.

/** Writes a JSON Schema as the TypeScript-like type that Harmony declares a function with. */
export function renderType(given: unknown, indent = ""): string {
  const schema = objectOf(given);
  const { oneOf, type } = schema;

  if (Array.isArray(oneOf)) {
    return oneOf
      .map(objectOf)
      .map((variant) => renderVariant(variant, indent, textOf(variant.description), "json"))
      .join("");
  }
  if (Array.isArray(type)) {
    const names = textsIn(type).map((name) => (name === "integer" ? "number" : name));
    return names.join(" | ") || "any";
  }

  switch (type) {
    case "object":
      return renderObject(schema, indent);
    case "array":
      return "items" in schema ? `${renderType(schema.items, indent)}[]` : "Array<any>";
    case "string":
      return (
        textsIn(schema.enum)
          .map((value) => `"${value}"`)
          .join(" | ") || "string"
      );
    case "number":
    case "integer":
      return "number";
    case "boolean":
      return "boolean";
    default:
      return "any";
  }
}

function renderObject(schema: JsonObject, indent: string): string {
  const required = requiredOf(schema);
  const members = propertiesOf(schema).map(([name, property]) =>
    renderProperty(required.has(name) ? name : `${name}?`, objectOf(property), indent),
  );
  return `${comments([textOf(schema.description)], indent)}{\n${members.join("")}${indent}}`;
}

function renderProperty(label: string, schema: JsonObject, indent: string): string {
  const [title, description] = [textOf(schema.title), textOf(schema.description)];
  const heading = title === undefined ? "" : `${indent}// ${title}\n${indent}//\n`;
  const examples =
    Array.isArray(schema.examples) && schema.examples.length > 0
      ? ["Examples:", ...textsIn(schema.examples).map((example) => `- "${example}"`)]
      : [];
  const fallback = defaultOf(schema, "bare");

  if (!Array.isArray(schema.oneOf)) {
    const above = heading + comments([description, ...examples], indent);
    const type = nullableType(schema, `${indent}    `);
    return `${above}${indent}${label}: ${type},${fallback ? ` // ${fallback}` : ""}\n`;
  }

  const variants = schema.oneOf.map(objectOf);
  const shown = description === variants[0]?.description ? undefined : description;
  const lines = variants.map((variant, at) => {
    const isSilent = variant.description === description || (at === 0 && shown !== undefined);
    return renderVariant(
      variant,
      indent,
      isSilent ? undefined : textOf(variant.description),
      "bare",
    );
  });
  const above = heading + comments([...examples, shown, fallback], indent);
  return `${above}${indent}${label}:${lines.join("")}\n${indent},\n`;
}

/** Whether an enum's default is quoted. The reference library decides by where the enum is. */
type Quoting = "bare" | "json";

function renderVariant(
  schema: JsonObject,
  indent: string,
  note: string | undefined,
  quoting: Quoting,
) {
  const notes = textsIn([note, defaultOf(schema, quoting)]);
  const type = nullableType(schema, `${indent}   `);
  return `\n${indent} | ${type}${notes.length > 0 ? ` // ${notes.join(" ")}` : ""}`;
}

function nullableType(schema: JsonObject, indent: string): string {
  const type = renderType(schema, indent);
  return schema.nullable === true && !type.includes("null") ? `${type} | null` : type;
}

function defaultOf(schema: JsonObject, quoting: Quoting): string | undefined {
  const value = schema.default;
  if (value === undefined) return undefined;

  const isEnum = Array.isArray(schema.enum) && schema.enum.length > 0;
  if (typeof value !== "string" || (isEnum && quoting === "json")) {
    return `default: ${JSON.stringify(value)}`;
  }
  return isEnum ? `default: ${value}` : `default: "${value}"`;
}

function comments(lines: (string | undefined)[], indent: string): string {
  return textsIn(lines)
    .map((line) => `${indent}// ${line}\n`)
    .join("");
}

const objectOf = (value: unknown): JsonObject => (isJsonObject(value) ? value : {});
const textOf = (value: unknown) => (typeof value === "string" ? value : undefined);
const textsIn = (values: unknown): string[] =>
  Array.isArray(values) ? values.filter((value) => typeof value === "string") : [];
