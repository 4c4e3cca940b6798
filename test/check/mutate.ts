import { objectOf } from "../../src/check/json.ts";
import { type Fields, numbered, type WireEvent } from "./build-stream.ts";

/** Events are named by the end of their type; a mutation changes the first that matches. */
type Mutation = (events: WireEvent[]) => WireEvent[];

function locate(events: WireEvent[], name: string): [number, WireEvent] {
  const event = events.find(({ type }) => type.endsWith(name));
  if (!event) throw new Error(`The stream has no ${name} event.`);

  return [events.indexOf(event), event];
}

/** Returns a copy of a JSON value in which the path leads to the replacement. */
export function replaceAt(value: unknown, path: string[], replacement: unknown): unknown {
  const [key, ...rest] = path;
  if (key === undefined) return replacement;

  return Array.isArray(value)
    ? value.with(Number(key), replaceAt(value[Number(key)], rest, replacement))
    : { ...objectOf(value), [key]: replaceAt(objectOf(value)[key], rest, replacement) };
}

export function set(name: string, path: string, value: unknown): Mutation {
  return (events) => {
    const [position, event] = locate(events, name);
    const changed = objectOf(replaceAt(event, path.split("."), value));

    return events.with(position, { type: event.type, ...changed });
  };
}

export function drop(name: string): Mutation {
  return (events) => numbered(events.toSpliced(locate(events, name)[0], 1));
}

export function insertAfter(name: string, event: WireEvent): Mutation {
  return (events) => numbered(events.toSpliced(locate(events, name)[0] + 1, 0, event));
}

export function copyAfter(name: string, source: string, changes: Fields = {}): Mutation {
  return (events) => insertAfter(name, { ...locate(events, source)[1], ...changes })(events);
}

export function repeat(name: string): Mutation {
  return copyAfter(name, name);
}

/** Replaces a string wherever it occurs, so that the stream stays consistent with itself. */
export function rename(from: string, to: string): Mutation {
  return (events) => JSON.parse(JSON.stringify(events).replaceAll(`"${from}"`, `"${to}"`));
}
