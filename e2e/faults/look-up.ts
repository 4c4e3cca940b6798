import { ask } from "./ask.ts";

/** The body of a GET, once no more faults are dealt. Undefined for a 404. */
export async function lookUp({ router }, path) {
  const { status, text, isCut } = await ask(router.current, path);
  if (status === 404) return undefined;
  if (status !== 200 || isCut) throw new Error(`GET ${path} gave ${status}: ${text}`);
  return JSON.parse(text);
}

export async function listItems(world, path) {
  return (await lookUp(world, `${path}?order=asc&limit=100`))?.data;
}
