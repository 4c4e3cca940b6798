import { closest, distance } from "fastest-levenshtein";

/** Returns a sentence that suggests the nearest valid name, or "" if no name is near. */
export function suggest(wrong: string, names: string[]): string {
  const nearest = nearestName(wrong, names);
  return nearest ? `. The nearest is '${nearest}'` : "";
}

function nearestName(wrong: string, names: string[]): string | undefined {
  if (names.length === 0) return undefined;
  const nearest = closest(wrong.toLowerCase(), names);
  const isNear = distance(wrong.toLowerCase(), nearest) <= Math.max(2, nearest.length / 3);
  return isNear ? nearest : undefined;
}
