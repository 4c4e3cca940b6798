import type { Schema } from "@cfworker/json-schema";
import { isJsonObject, type JsonObject } from "../../../base/json.ts";
import { type Budget, TooCostly } from "../budget.ts";
import { FORMATS } from "./formats.ts";
import { APPLICATORS, ASSERTIONS, DISPUTED, EXACT, isFilled, isNames, SLOW } from "./keywords.ts";
import { readPattern } from "./patterns.ts";
import { referenceFinder, resourceOf } from "./references.ts";

/** Stands for the schema `false`, for which the library reports no location in the schema. */
export const NOTHING: Schema = { not: {} };

/** This also bounds the depth to which the library recurses on the main thread. */
const MAX_INLINE_SIZE = 1000;
const STEPS_PER_SCHEMA = 4;
/** The library divides exactly, with integers of up to 600 digits. */
const STEPS_PER_DIVISION = 60;

interface NormalizeOptions {
  /** The plain form has no slow keywords, and follows only the first reference to each target. */
  isPlain: boolean;
  hasRoundedNumbers: boolean;
}

/**
 * Copies a client's schema, from draft 4 to 2020-12, into a form that the library reads correctly.
 * Each `$ref` becomes an `allOf` that holds its target, so the copy may have cycles. A part that
 * cannot be read is left out, and the copy never refuses a value that the original allows.
 */
export class NormalizedSchema {
  readonly root: Schema;
  /** The steps that one value can cost, with each target counted once for every reference to it. */
  size = 0;
  /** Counts the parts that may allow too much. A schema that holds one must not be negated. */
  #loose = 0;
  /** How many fields and items deep the value is to which the current part applies. */
  #depth = 0;
  readonly #copies = new Map<unknown, Copy>();
  readonly #find: ReturnType<typeof referenceFinder>;
  readonly #budget: Budget;
  readonly #options: NormalizeOptions;

  constructor(schema: JsonObject, budget: Budget, options: NormalizeOptions) {
    this.#budget = budget;
    this.#options = options;
    this.#find = referenceFinder(schema, budget);
    this.root = this.#copyOnce(schema, schema);
  }

  #copyOnce(given: unknown, resource: JsonObject): Schema {
    const known = this.#copies.get(given);
    if (!known) {
      const copy: Copy = { schema: {}, depth: this.#depth };
      const [size, loose] = [this.size, this.#loose];
      this.#copies.set(given, copy);
      const schema = this.#copy(given, resource);
      copy.done = { size: this.size - size, isLoose: this.#loose > loose };
      return Object.assign(copy.schema, schema);
    }
    // A reference that leads back without descending into the value would be followed for ever.
    const isEndless = !known.done && known.depth === this.#depth;
    if (isEndless || this.#options.isPlain) return this.#leaveOut() ?? {};
    if (known.done?.isLoose !== false) this.#loose++;
    // A recursive schema has no finite size, so it is never evaluated inline.
    this.#count(known.done?.size ?? MAX_INLINE_SIZE);
    return known.schema;
  }

  #copy(given: unknown, outer: JsonObject): Schema {
    this.#count(STEPS_PER_SCHEMA);
    if (typeof given === "boolean") return given ? {} : NOTHING;
    if (!isJsonObject(given)) return this.#leaveOut() ?? {};

    const resource = resourceOf(given, outer);
    this.#count(Object.keys(given).length);
    const current = withCurrentKeywords(given);
    const schema: Schema = {};
    const loose: string[] = [];
    for (const keyword of Object.keys(current)) {
      const before = this.#loose;
      const argument = this.#read(keyword, current[keyword], resource);
      if (keyword === "$ref" || keyword === "allOf") addToAllOf(schema, argument);
      else if (argument !== undefined) schema[keyword] = argument;
      if (this.#loose > before) loose.push(keyword);
    }
    if (loose.length > 0) removeUnsound(schema, loose);

    // OpenAPI's `nullable` is not part of JSON Schema, so readers differ on what it overrides.
    if (given.nullable !== true) return schema;
    this.#loose++;
    return { anyOf: [schema, { type: "null" }] };
  }

  /** Returns the keyword's argument for the library, or undefined to leave the keyword out. */
  #read(keyword: string, argument: unknown, resource: JsonObject): unknown {
    if (argument === undefined) return undefined;
    if (DISPUTED.has(keyword)) this.#loose++;
    if (keyword === "format" && !FORMATS.has(argument)) return undefined;
    if (this.#options.hasRoundedNumbers && EXACT.has(keyword)) return this.#leaveOut();
    if (SLOW.has(keyword) && argument !== false) {
      if (this.#options.isPlain) return this.#leaveOut();
      if (this.#budget.isInline) throw new TooCostly();
    }
    if (keyword === "$ref") {
      const target = this.#find(argument, resource);
      return target ? [this.#copyOnce(target.schema, target.resource)] : this.#leaveOut();
    }
    if (keyword === "format") return FORMATS.get(argument);
    if (keyword === "pattern") return readPattern(argument) ?? this.#leaveOut();

    const applicator = APPLICATORS.get(keyword);
    if (applicator) {
      this.#depth += Number(applicator.descends);
      const copy = this.#copyAll(keyword, applicator.holds, argument, resource);
      this.#depth -= Number(applicator.descends);
      return copy ?? this.#leaveOut();
    }

    const isReadable = ASSERTIONS.get(keyword);
    if (!isReadable) return undefined;
    this.#countData(argument);
    if (keyword === "multipleOf") this.#count(STEPS_PER_DIVISION);
    if (!isReadable(argument)) return this.#leaveOut();
    // The library would write the whole list into the message of every error.
    const isEnum = keyword === "enum" && isFilled(argument);
    return isEnum ? Object.assign([...argument], { toJSON: () => "…" }) : argument;
  }

  #copyAll(keyword: string, holds: string, argument: unknown, resource: JsonObject): unknown {
    const copy = (schema: unknown) => this.#copy(schema, resource);
    if (holds === "one") return copy(argument);
    if (holds === "list") return isFilled(argument) ? argument.map(copy) : undefined;
    if (!isJsonObject(argument)) return undefined;

    // The tags of a union go first, so that a wrong branch fails before it descends.
    const tags: [string, unknown][] = [];
    const others: [string, unknown][] = [];
    for (const key of Object.keys(argument)) {
      const member = argument[key];
      this.#count(key.length >> 3);
      const name = keyword === "patternProperties" ? readPattern(key) : key;
      if (name === undefined) return undefined;
      const isList = keyword === "dependencies" && isNames(member);
      const isTag = isJsonObject(member) && ("const" in member || "enum" in member);
      (isTag ? tags : others).push([
        name,
        isList ? this.#read("required", member, resource) : copy(member),
      ]);
    }
    return Object.fromEntries([...tags, ...others]);
  }

  #countData(data: unknown): void {
    this.#count(typeof data === "string" ? 1 + (data.length >> 5) : 1);
    if (typeof data !== "object" || data === null) return;
    for (const each of Array.isArray(data) ? data : Object.entries(data)) this.#countData(each);
  }

  #count(steps: number): void {
    this.size += steps;
    if (this.#budget.isInline && this.size > MAX_INLINE_SIZE) throw new TooCostly();
    this.#budget.spend(steps);
  }

  #leaveOut(): undefined {
    this.#loose++;
    return undefined;
  }
}

/** The copy of a reference's target. It is not done while a reference inside it leads back to it. */
interface Copy {
  schema: Schema;
  depth: number;
  done?: { size: number; isLoose: boolean };
}

function addToAllOf(schema: Schema, members: unknown): void {
  if (Array.isArray(members)) schema.allOf = [...(schema.allOf ?? []), ...members];
}

/** Removes the keywords that would refuse too much now that the `loose` ones allow too much. */
function removeUnsound(schema: Schema, loose: string[]): void {
  if (loose.includes("not")) delete schema.not;
  if (loose.includes("if")) delete schema.if;
  if (loose.includes("contains")) delete schema.maxContains;
  if (loose.includes("patternProperties") && !schema.patternProperties) {
    delete schema.additionalProperties;
  }
  if (loose.includes("oneOf") && schema.oneOf) {
    addToAllOf(schema, [{ anyOf: schema.oneOf }]);
    delete schema.oneOf;
  }
  if (loose.some((keyword) => !keyword.startsWith("unevaluated"))) {
    delete schema.unevaluatedItems;
    delete schema.unevaluatedProperties;
  }
}

/** Rewrites the exclusive bounds of draft 4, which are flags, and the tuples of draft 7. */
function withCurrentKeywords(given: JsonObject): JsonObject {
  let schema = given;
  if (typeof given.exclusiveMinimum === "boolean") {
    schema = { ...schema, exclusiveMinimum: given.exclusiveMinimum ? given.minimum : undefined };
  }
  if (typeof given.exclusiveMaximum === "boolean") {
    schema = { ...schema, exclusiveMaximum: given.exclusiveMaximum ? given.maximum : undefined };
  }
  if (!Array.isArray(given.items)) return schema;
  return {
    ...schema,
    prefixItems: given.items,
    items: given.additionalItems,
    additionalItems: undefined,
  };
}
