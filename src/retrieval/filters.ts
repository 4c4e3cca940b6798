import type { Attributes, AttributeValue, Filter } from "../protocol/vector-stores.ts";

/** Values of different types are never equal or ordered. A file without the key passes only `ne` and `nin`. */
export function passesFilter(filter: Filter, attributes: Attributes): boolean {
  if ("filters" in filter) {
    const passes = (each: Filter) => passesFilter(each, attributes);
    return filter.type === "and" ? filter.filters.every(passes) : filter.filters.some(passes);
  }

  const own = Object.hasOwn(attributes, filter.key) ? attributes[filter.key] : undefined;
  const isOrdered = (value: AttributeValue | undefined): value is AttributeValue =>
    typeof value === typeof filter.value;
  switch (filter.type) {
    case "eq":
      return own === filter.value;
    case "ne":
      return own !== filter.value;
    case "in":
      return filter.value.some((each) => each === own);
    case "nin":
      return filter.value.every((each) => each !== own);
    case "gt":
      return isOrdered(own) && own > filter.value;
    case "gte":
      return isOrdered(own) && own >= filter.value;
    case "lt":
      return isOrdered(own) && own < filter.value;
    case "lte":
      return isOrdered(own) && own <= filter.value;
  }
}
