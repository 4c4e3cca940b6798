import { useEffect, useState } from "preact/hooks";

export type Query = Record<string, string | undefined>;

/** The parsed fragment of the URL, such as `#/responses/resp_1?mark=call_1`. */
export interface HashRoute {
  view: string;
  id?: string;
  query: Query;
}

export function pathTo(view: string, id?: string, query: Query = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const search = given.length > 0 ? `?${new URLSearchParams(given)}` : "";
  return `${view}${id ? `/${encodeURIComponent(id)}` : ""}${search}`;
}

export const linkTo = (...place: Parameters<typeof pathTo>) => `#/${pathTo(...place)}`;

export function useRoute(): HashRoute {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const update = () => setHash(location.hash);
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);

  const [, view, id, search] = /^#\/([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  return {
    view: view || "responses",
    // Unlike `decodeURIComponent`, `URLSearchParams` does not throw on a stray percent sign.
    id: new URLSearchParams(`id=${id ?? ""}`).get("id") || undefined,
    query: Object.fromEntries(new URLSearchParams(search)),
  };
}
