import { useState } from "preact/hooks";
import type { TraceHead } from "../../../src/protocol/console.ts";
import type { StreamEvent } from "../../../src/protocol/events.ts";
import { Collapsible } from "../components/collapsible.tsx";
import { DownloadTrace } from "../components/download-trace.tsx";
import { Repairs, Status, Time } from "../components/labels.tsx";
import { Loaded } from "../components/loaded.tsx";
import { Page } from "../components/page.tsx";
import { asText, duration, plural } from "../format.ts";
import { linkTo, pathTo } from "../route.ts";
import { useLoad } from "../use-load.ts";

const EVENTS_AT_ONCE = 200;

interface TraceLine {
  ms: number;
  kind: string;
  upstream?: string;
  path?: string;
  status?: number;
  text?: string;
  after_gap?: boolean;
  body?: object;
  event?: StreamEvent;
  response?: object;
}

/** One request to an upstream, with the trace lines of its reply. */
interface TraceExchange {
  request: TraceLine;
  reply: TraceLine[];
}

async function read(reply: Response) {
  const lines = (await reply.text()).trimEnd().split("\n");
  const head: TraceHead = JSON.parse(lines[0] ?? "");
  const exchanges: TraceExchange[] = [];
  const clientLines: TraceLine[] = [];

  for (const line of lines.slice(1).map((text): TraceLine => JSON.parse(text))) {
    if (line.kind === "upstream_request") exchanges.push({ request: line, reply: [] });
    else if (line.kind.startsWith("upstream_")) exchanges.at(-1)?.reply.push(line);
    else if (line.kind !== "repair") clientLines.push(line);
  }
  return { head, exchanges, clientLines };
}

export function Trace({ id }: { id: string }) {
  const load = useLoad(`api/${pathTo("traces", id)}`, { read });

  return (
    <Page title="Trace" id={id} controls={load.data && <DownloadTrace id={id} />}>
      <Loaded load={load} whenMissing="Traces are kept for a limited time.">
        {({ head, exchanges, clientLines }) => (
          <>
            <TraceSummary head={head} />
            <div class="sides">
              <section class="card">
                <h2>With the upstream</h2>
                {exchanges.map((exchange, at) => (
                  <UpstreamAttempt key={at} {...exchange} />
                ))}
                {exchanges.length === 0 && <p class="quiet">Nothing was sent to an upstream.</p>}
              </section>
              <ClientEvents lines={clientLines} />
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}

function TraceSummary({ head }: { head: TraceHead }) {
  return (
    <section class="card">
      <p class="facts">
        <Status status={head.status} />
        <span>{head.model}</span>
        <Time seconds={head.created_at} />
        <code>{head.request_id}</code>
        {head.stored && <a href={linkTo("responses", head.id)}>Open the response</a>}
      </p>
      {head.error && <p class="notice bad">{head.error}</p>}
      <Repairs repairs={head.repairs} />
      {head.cut && (
        <p class="notice">
          This trace reached its size limit, and lacks the middle of what was too long.
        </p>
      )}
      <p class="quiet">
        To check its streams, download it and run <code>callsign check {head.id}.jsonl</code>
      </p>
    </section>
  );
}

function UpstreamAttempt({ request, reply }: TraceExchange) {
  const status = reply.find((line) => line.status)?.status;
  const text = reply
    .map(
      (line, at) =>
        (line.after_gap && !reply[at - 1]?.after_gap ? "[…]\n\n" : "") + (line.text ?? ""),
    )
    .join("");
  const { upstream, path, ms, body } = request;

  return (
    <>
      <Collapsible summary={`Request to ${upstream}, ${path}, at ${duration(ms)}`}>
        <pre>{asText(body ?? request.text)}</pre>
      </Collapsible>
      {reply[0] ? (
        <Collapsible
          summary={`Reply${status ? ` ${status}` : ""}, at ${duration(reply[0].ms)}`}
          isOpen
        >
          <pre>{text}</pre>
        </Collapsible>
      ) : (
        <p class="quiet">No reply came.</p>
      )}
    </>
  );
}

function ClientEvents({ lines }: { lines: TraceLine[] }) {
  const [shown, setShown] = useState(EVENTS_AT_ONCE);

  return (
    <section class="card">
      <h2>To the client</h2>
      {lines.length === 0 && (
        <p class="quiet">
          No event was recorded. A turn that fails before its response begins has none.
        </p>
      )}
      <div>
        {lines.slice(0, shown).map(({ event, response, text }, at) => (
          <Collapsible
            key={at}
            summary={event ? <EventSummary {...event} /> : "The response"}
            isOpen={!event}
          >
            <pre>{asText(event ?? response ?? text)}</pre>
          </Collapsible>
        ))}
      </div>
      {lines.length > shown && (
        <button type="button" onClick={() => setShown(shown + EVENTS_AT_ONCE)}>
          Show more of {plural(lines.length, "event")}
        </button>
      )}
    </section>
  );
}

function EventSummary(event: StreamEvent) {
  const { sequence_number, type } = event;
  const delta = "delta" in event ? event.delta : undefined;
  return (
    <code>
      {sequence_number} {type} {delta !== undefined && JSON.stringify(delta).slice(0, 60)}
    </code>
  );
}
