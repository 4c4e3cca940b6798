import { eventsOf, message } from "../../../test/support/responses-frames.ts";
import { AGENT_TOOLS } from "../agent.ts";
import { argumentsOf, type Script, textOf, wordsOf } from "../scripts.ts";
import { frameOf, type Reply, SERIAL } from "./reply.ts";

const USAGE = {
  input_tokens: 12,
  input_tokens_details: { cached_tokens: 0 },
  output_tokens: 7,
  output_tokens_details: { reasoning_tokens: 0 },
  total_tokens: 19,
};

const isDelta = ({ type }) => type.endsWith(".delta");

/** An item's events, with these pieces for its deltas. */
function eventsIn(item, index: number, pieces: string[]) {
  const events = eventsOf(item, index);
  const first = events.findIndex(isDelta);
  return [
    ...events.slice(0, first),
    ...pieces.map((delta) => ({ ...events[first], delta })),
    ...events.slice(events.findLastIndex(isDelta) + 1),
  ];
}

function outputOf(script: Script) {
  const status = "completed";
  const calls = argumentsOf(script).map((text, index) => ({
    type: "function_call",
    id: `fc_${index}${SERIAL}`,
    call_id: `call_${index}${SERIAL}`,
    name: "tool_0",
    arguments: text,
    status,
  }));
  if (!script.words) return calls;
  return [message(textOf(script), { id: `msg_${SERIAL}`, status }), ...calls];
}

export function responsesReply(model: string, script: Script): Reply {
  const output = outputOf(script);
  const pieces = [...(script.words ? [wordsOf(script)] : []), ...(script.calls ?? [])];
  const begun = {
    id: `resp_${SERIAL}`,
    object: "response",
    created_at: 1_790_000_000,
    model,
    status: "in_progress",
    output: [],
    tools: AGENT_TOOLS.slice(0, script.tools ?? 0),
    tool_choice: "auto",
    parallel_tool_calls: true,
  };
  const response = { ...begun, status: "completed", output, usage: USAGE };

  const events = [
    { type: "response.created", response: begun },
    { type: "response.in_progress", response: begun },
    ...output.flatMap((item, index) => eventsIn(item, index, pieces[index])),
    { type: "response.completed", response },
  ];
  const frames = events.map(
    (event, sequence_number) => `event: ${event.type}\n${frameOf({ ...event, sequence_number })}`,
  );
  const [first, end] = [events.findIndex(isDelta), events.findLastIndex(isDelta) + 1];

  return {
    head: frames.slice(0, first),
    deltas: frames.slice(first, end),
    tail: frames.slice(end),
    json: JSON.stringify(response),
  };
}
