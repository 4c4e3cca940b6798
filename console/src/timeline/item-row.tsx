import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import type { ShownItem } from "../../../src/protocol/console.ts";
import type { Item, Message, Reasoning } from "../../../src/protocol/items.ts";
import { asText, plural } from "../format.ts";
import { Call } from "./call.tsx";
import { Folded } from "./folded.tsx";
import { outputOf, textOfParts } from "./item-text.ts";

interface Props {
  shown: ShownItem;
  mark: string | undefined;
  askFor?(call: ShownItem): ComponentChildren;
}

/** Clients may store items of any shape, and one that cannot be laid out must not blank the page. */
export function ItemRow(props: Props) {
  const [error] = useErrorBoundary();
  return error ? <pre>{asText(props.shown.item)}</pre> : <LaidOut {...props} />;
}

function LaidOut({ shown, mark, askFor }: Props) {
  const { item, answer } = shown;
  const isMarked = mark !== undefined && [item.id, item.call_id, answer?.item.id].includes(mark);
  // Such an item only carries the sealed state of others.
  if (item.type === "reasoning" && thoughtOf(item) === "" && !isMarked) return null;

  const isCall = answer !== undefined || item.type === "mcp_call";
  const role = isCall ? "call" : roleOf(item);
  return (
    <div class={`item ${isMarked ? "marked" : ""}`} data-role={role}>
      <div class="role" title={item.id}>
        {role}
      </div>
      <div class="content">
        {isCall ? <Call shown={shown} askFor={askFor} /> : <Content item={item} />}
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
  if (item.type === "message") return <Said message={item} />;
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
    const thought = thoughtOf(item);
    return (
      <Folded summary={plural(thought.length, "character")}>
        <p class="text quiet">{thought}</p>
      </Folded>
    );
  }

  return (
    <Folded summary={<code>{item.type}</code>} isOpen={item.type.endsWith("_output")}>
      <pre>{asText(item)}</pre>
    </Folded>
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

function Said({ message: { role, content, status } }: { message: Message }) {
  const text = <p class="text">{textOfParts(content)}</p>;
  // An agent's standing orders run to pages, and are the same in every turn.
  if (role === "system" || role === "developer") {
    return <Folded summary={textOfParts(content).slice(0, 80)}>{text}</Folded>;
  }
  return (
    <>
      {text}
      {status === "incomplete" && <span class="badge warn">cut short</span>}
    </>
  );
}

function thoughtOf({ content, summary }: Reasoning): string {
  const parts = content?.length ? content : summary;
  return parts.map(({ text }) => text).join("\n\n");
}
