import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { ShownItem } from "../../../src/protocol/console.ts";
import type { Item, Message, Reasoning } from "../../../src/protocol/items.ts";
import { Collapsible } from "../components/collapsible.tsx";
import { asText, plural } from "../format.ts";
import { Call } from "./call.tsx";
import { citedIn, hostedTextsOf } from "./hosted-text.ts";
import { outputOf, textOfParts } from "./item-text.ts";

interface ItemRowProps {
  shown: ShownItem;
  mark: string | undefined;
  renderOutputField?(call: ShownItem): ComponentChildren;
}

/**
 * Shows one item. Clients can store items of any shape, so one that fails to render falls back to
 * its JSON instead of blanking the page.
 */
export function ItemRow(props: ItemRowProps) {
  const [error] = useErrorBoundary();
  return error ? <pre>{asText(props.shown.item)}</pre> : <ItemLayout {...props} />;
}

function ItemLayout({ shown, mark, renderOutputField }: ItemRowProps) {
  const { item, answer } = shown;
  const isMarked = mark !== undefined && [item.id, item.call_id, answer?.item.id].includes(mark);
  // Hide reasoning without text, which only carries the encrypted state of other items.
  if (item.type === "reasoning" && reasoningText(item) === "" && !isMarked) return null;

  const isCall =
    answer !== undefined || item.type === "mcp_call" || hostedTextsOf(item) !== undefined;
  const role = isCall ? "call" : roleOf(item);
  return (
    <div class={`item ${isMarked ? "marked" : ""}`} data-role={role}>
      <div class="role" title={item.id}>
        {role}
      </div>
      <div class="content">
        {isCall ? (
          <Call shown={shown} renderOutputField={renderOutputField} />
        ) : (
          <Content item={item} />
        )}
      </div>
    </div>
  );
}

function roleOf(item: Item): string {
  if (item.type === "message") return item.role;
  if (item.type === "reasoning") return "reasoning";
  if (item.type === "agent_message") return "agent";
  return item.type.endsWith("_output") ? "output" : "item";
}

function Content({ item }: { item: Item }) {
  if (item.type === "message") return <MessageContent message={item} />;
  if (item.type === "agent_message") {
    return (
      <Notice source={`${item.author} to ${item.recipient}`} text={textOfParts(item.content)} />
    );
  }
  if (item.type === "function_call_output" && item.call_id === undefined) {
    return (
      <Notice
        source={[item.namespace, item.name].filter(Boolean).join(".")}
        text={outputOf(item)}
      />
    );
  }
  if (item.type === "reasoning") {
    const thought = reasoningText(item);
    return (
      <Collapsible summary={plural(thought.length, "character")}>
        <p class="text quiet">{thought}</p>
      </Collapsible>
    );
  }

  return (
    <Collapsible summary={<code>{item.type}</code>} isOpen={item.type.endsWith("_output")}>
      <pre>{asText(item)}</pre>
    </Collapsible>
  );
}

function Notice({ source, text }: { source: string; text: string }) {
  return (
    <>
      <div class="facts">
        <strong>{source}</strong>
      </div>
      <p class="text">{text}</p>
    </>
  );
}

function MessageContent({ message }: { message: Message }) {
  const { role, content, status } = message;
  const cited = citedIn(message);
  const text = <p class="text">{textOfParts(content)}</p>;
  // Collapse an agent's system prompt, which runs to pages and is the same in every turn.
  if (role === "system" || role === "developer") {
    return <Collapsible summary={textOfParts(content).slice(0, 80)}>{text}</Collapsible>;
  }
  return (
    <>
      {text}
      {cited.length > 0 && (
        <p class="facts quiet">
          Cites
          {cited.map((name) => (
            <code key={name}>{name}</code>
          ))}
        </p>
      )}
      {status === "incomplete" && <span class="badge warn">cut short</span>}
    </>
  );
}

function reasoningText({ content, summary }: Reasoning): string {
  const parts = content?.length ? content : summary;
  return parts.map(({ text }) => text).join("\n\n");
}
