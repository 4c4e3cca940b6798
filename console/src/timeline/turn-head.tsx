import type { Turn } from "../../../src/protocol/console.ts";
import type { Usage } from "../../../src/protocol/response.ts";
import { Collapsible } from "../components/collapsible.tsx";
import { DownloadTrace } from "../components/download-trace.tsx";
import { Repairs, Status, Time } from "../components/labels.tsx";
import { count, duration, plural, shortId } from "../format.ts";
import { linkTo } from "../route.ts";

export function TurnHead({ turn, showsConversation }: { turn: Turn; showsConversation?: boolean }) {
  const { id, status, model, usage, report, reason, instructions, tools, conversation } = turn;

  return (
    <header>
      <div class="facts">
        <Status status={status} />
        <a href={linkTo("responses", id)} title={id}>
          <code>{shortId(id)}</code>
        </a>
        <span>{model}</span>
        {showsConversation && conversation && (
          <a href={linkTo("conversations", conversation)}>In a conversation</a>
        )}
        <span class="last quiet">
          <Time seconds={turn.created_at} />
        </span>
      </div>
      <div class="facts quiet">
        {usage && <span>{tokensOf(usage)}</span>}
        {report?.first_output_ms !== undefined && (
          <span>first token in {duration(report.first_output_ms)}</span>
        )}
        {report && <span>took {duration(report.total_ms)}</span>}
        {report && <span title={`Worker ${report.worker ?? "unknown"}`}>on {report.upstream}</span>}
        {turn.has_trace && (
          <span class="last facts">
            <a href={linkTo("traces", id)}>Open trace</a>
            <DownloadTrace id={id} />
          </span>
        )}
      </div>
      {reason && (
        <p class={`notice ${status === "failed" ? "bad" : "warn"}`}>
          {status === "failed" ? reason : `Cut short: ${reason}`}
        </p>
      )}
      {turn.is_large && (
        <p class="quiet">
          This response is too large for its error, tokens, instructions and tools to be shown. The
          API has them.
        </p>
      )}
      <Repairs repairs={report?.repairs} />
      {(instructions || tools.length > 0) && (
        <Collapsible summary={summariseSetup(turn)}>
          {instructions && <p class="text">{instructions}</p>}
          {tools.length > 0 && <pre>{tools.join(", ")}</pre>}
        </Collapsible>
      )}
    </header>
  );
}

function summariseSetup({ instructions, tools }: Turn): string {
  const offered = plural(tools.length, "tool");
  if (!instructions) return offered;
  return tools.length > 0 ? `Instructions and ${offered}` : "Instructions";
}

function tokensOf(usage: Usage): string {
  const part = (value: number, name: string) => (value > 0 ? ` (${count(value)} ${name})` : "");
  const cached = part(usage.input_tokens_details.cached_tokens, "cached");
  const reasoning = part(usage.output_tokens_details.reasoning_tokens, "reasoning");
  return `${count(usage.input_tokens)} tokens in${cached}, ${count(usage.output_tokens)} out${reasoning}`;
}
