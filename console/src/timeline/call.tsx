import type { ComponentChildren } from "preact";
import type { ShownItem } from "../../../src/protocol/console.ts";
import { shortId } from "../format.ts";
import { linkTo } from "../route.ts";
import { inputOf, outputOf } from "./item-text.ts";

interface CallProps {
  shown: ShownItem;
  renderOutputField?(call: ShownItem): ComponentChildren;
}

/** Shows a tool call with its output beside it. */
export function Call({ shown, renderOutputField }: CallProps) {
  const { item } = shown;
  const name = [item.server_label, item.namespace, item.name ?? item.type]
    .filter(Boolean)
    .join(".");

  return (
    <div class="call">
      <div class="half">
        <div class="facts">
          <strong>{name}</strong>
          {item.type === "mcp_approval_request" && <span class="badge">needs approval</span>}
          <code class="quiet">{`${item.call_id ?? item.id}`}</code>
        </div>
        <pre>{inputOf(item)}</pre>
      </div>
      {renderOutputField?.(shown) || <Answer {...shown} />}
    </div>
  );
}

function Answer({ item, answer, is_answer_deleted }: ShownItem) {
  if (is_answer_deleted) return <div class="half quiet">Answered in a turn that was deleted.</div>;
  if (answer === null) return <Unanswered status={item.status} isAsync={item.async === true} />;

  // A call that Callsign ran itself holds its own result.
  const { item: output, response } = answer ?? { item };
  return (
    <div class="half">
      <div class="facts">
        <strong>{output.error || output.status === "failed" ? "Error" : "Output"}</strong>
        {response && (
          <a href={linkTo("responses", response)} title={response}>
            <code>{shortId(response)}</code>
          </a>
        )}
      </div>
      <pre>{outputOf(output)}</pre>
    </div>
  );
}

function Unanswered({ status, isAsync }: { status: unknown; isAsync: boolean }) {
  if (status === "in_progress") return <div class="half quiet">The call is being written…</div>;
  if (status === "incomplete") {
    return (
      <div class="half">
        <span class="badge warn">cut short</span>
        <p class="quiet">This call was never finished, and needs no output.</p>
      </div>
    );
  }

  if (isAsync) {
    return (
      <div class="half quiet">This call is async, so its output may come in any later turn.</div>
    );
  }

  return (
    <div class="half unanswered">
      <span class="badge bad">unanswered</span>
      <p class="quiet">Nothing stored answers this call. The next turn must send its output.</p>
    </div>
  );
}
