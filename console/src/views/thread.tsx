import { useEffect } from "preact/hooks";
import type { Timeline as TimelineData } from "../../../src/protocol/console.ts";
import { Empty, Loaded } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { linkTo, pathTo, type Query } from "../route.ts";
import { Timeline } from "../timeline/timeline.tsx";
import { useLoad } from "../use-load.ts";

const RUNNING = /^(queued|in_progress)$/;
const MISSING = "It may be another tenant's, or deleted, or never have been stored.";

interface ThreadProps {
  view: "responses" | "conversations";
  id: string;
  query: Query;
}

export function Thread({ view, id, query: { before, mark } }: ThreadProps) {
  const load = useLoad<TimelineData>(`api/${pathTo(view, id, { before, mark })}`, {
    refreshMs: ({ segments }) =>
      segments.some(({ turn }) => RUNNING.test(turn?.status ?? "")) ? 2000 : undefined,
  });

  // Scroll to the highlighted item, or to the last turn if there is none.
  useEffect(() => {
    const target = document.querySelector(".marked") ?? document.querySelector(".turn:last-child");
    target?.scrollIntoView({ block: mark ? "center" : "nearest" });
  }, [load.data === undefined, id, mark]);

  const linkToEarlier = (earlier: string) =>
    view === "responses" ? linkTo(view, earlier) : linkTo(view, id, { before: earlier, mark });

  return (
    <Page title={view === "responses" ? "Response" : "Conversation"} id={id}>
      <Loaded load={load} whenMissing={MISSING}>
        {({ segments, earlier, has_later }) => (
          <>
            {earlier && (
              <p class="pager">
                <a href={linkToEarlier(earlier)}>↑ Earlier</a>
              </p>
            )}
            <Timeline segments={segments} mark={mark} showsConversation={view === "responses"} />
            {segments.length === 0 && (
              <Empty title="This conversation is empty">It has had no turn and no item yet.</Empty>
            )}
            {has_later && (
              <p class="pager">
                <a href={linkTo(view, id)}>↓ Latest</a>
              </p>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
