import { useEffect } from "preact/hooks";
import type { Match } from "../../../src/protocol/console.ts";
import { Empty, Loaded } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { linkTo, pathTo } from "../route.ts";
import { useLoad } from "../use-load.ts";

export function Find({ id }: { id: string }) {
  const load = useLoad<Match[]>(`api/${pathTo("find", "", { id })}`);
  const linkOf = (match: Match) =>
    linkTo(`${match.kind}s`, match.id, { mark: match.id === id ? undefined : id });

  const [only, ...others] = load.data ?? [];
  useEffect(() => {
    if (only && others.length === 0) location.replace(linkOf(only));
  }, [only]);

  return (
    <Page title="Find" id={id}>
      <Loaded load={load}>
        {(matches) =>
          matches.length === 0 ? (
            <Empty title="Nothing has this id">
              It may be another tenant's, deleted, or from a turn with <code>store: false</code>. An
              engine's own ids are only in traces.
            </Empty>
          ) : (
            <ol class="matches card">
              {matches.map((match) => (
                <li key={match.id}>
                  In the {match.kind}{" "}
                  <a href={linkOf(match)}>
                    <code>{match.id}</code>
                  </a>
                </li>
              ))}
            </ol>
          )
        }
      </Loaded>
    </Page>
  );
}
