import type { ComponentChildren } from "preact";
import type { Segment, ShownItem, Turn } from "../../../src/protocol/console.ts";
import { plural, shortId } from "../format.ts";
import { linkTo } from "../route.ts";
import { ItemRow } from "./item-row.tsx";
import { TurnHead } from "./turn-head.tsx";

interface TimelineProps {
  segments: Segment[];
  /** The id of an item or a call to highlight. */
  mark?: string;
  showsConversation?: boolean;
  /** Renders a field beside an unanswered call, in place of the warning. */
  renderOutputField?(call: ShownItem): ComponentChildren;
}

export function Timeline({ segments, mark, showsConversation, renderOutputField }: TimelineProps) {
  return (
    <ol class="timeline">
      {segments.map(({ turn, items, omitted, is_deleted, is_aside }, at) => (
        <li key={turn?.id ?? at} class={`turn card ${is_aside ? "aside" : ""}`}>
          {turn && <TurnHead turn={turn} showsConversation={showsConversation} />}
          {is_deleted && (
            <p class="quiet">Deleted. The turns that follow still have it as context.</p>
          )}
          {is_aside && <p class="quiet">This turn has added nothing to the conversation.</p>}
          {omitted > 0 && <p class="quiet">{plural(omitted, "earlier item")} not shown.</p>}
          {items.map((shown, position) => (
            <ItemRow
              key={position}
              shown={shown}
              mark={mark}
              renderOutputField={renderOutputField}
            />
          ))}
          {turn && <Branches turn={turn} next={segments[at + 1]?.turn?.id} />}
        </li>
      ))}
    </ol>
  );
}

function Branches({ turn, next }: { turn: Turn; next: string | undefined }) {
  const others = turn.continuations.filter((id) => id !== next);
  if (others.length === 0) return null;

  const isFork = turn.continuations.length > 1;
  return (
    <p class="facts branches">
      {isFork && <span class="badge">fork</span>}
      {others.length < turn.continuations.length ? "Also continued by" : "Continued by"}
      {others.map((id) => (
        <a key={id} href={linkTo("responses", id)} title={id}>
          <code>{shortId(id)}</code>
        </a>
      ))}
    </p>
  );
}
