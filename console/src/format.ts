export const count = (value: number) => value.toLocaleString("en-US");

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function duration(ms: number): string {
  return ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function size(bytes: number): string {
  return bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** Abbreviates an id. It keeps more of the end, because neighbouring ids begin alike. */
export function shortId(id: string): string {
  return id.length > 18 ? `${id.slice(0, 5)}…${id.slice(-8)}` : id;
}

export function asText(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
