import {
  codeCall,
  customCall,
  functionCall,
  hostedCall,
  KEEPALIVE,
  message,
  numbered,
  opened,
  openThoughtPart,
  played,
  reasoning,
  refusalPart,
  serverItem,
  shellCall,
  stream,
  summaryPart,
  textPart,
  thoughtPart,
  type WireEvent,
} from "./build-stream.ts";

const citation = { type: "url_citation", url: "https://example.com/" };

export const text = stream("completed", [
  message(0, [textPart(["Hel", "lo"], [citation])], { phase: "final_answer" }),
]);

export const refusal = stream("completed", [message(0, [refusalPart(["No", "."])])]);

export const thought = stream("completed", [
  reasoning(0, [thoughtPart(["Hm", "m"]), summaryPart(["In", " short"]), summaryPart(["So"])], {
    encrypted_content: "sealed",
  }),
]);

export const openThought = stream("completed", [reasoning(0, [openThoughtPart(["Hm", "m"])])]);
export const call = stream("completed", [functionCall(0, ['{"city":', '"Paris"}'])]);
export const custom = stream("completed", [customCall(0, ["not ", "JSON"])]);
export const hosted = stream("completed", [hostedCall(0)]);
export const code = stream("completed", [codeCall(0, "1 + 1")]);
export const cutCall = stream("incomplete", [functionCall(0, ['{"city":"Par'], "incomplete")]);

export const parallel = interleavedTurn();
export const failed = failedTurn();

function interleavedTurn(): WireEvent[] {
  const first = functionCall(0, ["{", "}"]);
  const second = functionCall(1, ["[", "]"]);
  const aside = message(2, [textPart(["Looking"])]);
  const shell = shellCall(3);

  return stream(
    "completed",
    [first, second, aside, shell],
    [
      ...[first.added, second.added, aside.added, shell.added],
      ...[...second.body, ...aside.body, ...first.body],
      ...[...aside.closing, ...second.closing, ...first.closing, ...shell.closing],
    ],
  );
}

function failedTurn(): WireEvent[] {
  const said = message(0, [textPart(["Let me"])], { status: "incomplete" });
  const unfinished = [
    functionCall(1, ['{"city":'], "incomplete"),
    shellCall(2, "incomplete"),
    hostedCall(3, "in_progress"),
  ];

  return stream("failed", [said, ...unfinished], [...played(said), ...unfinished.flatMap(opened)]);
}

function withKeepalives(events: WireEvent[]): WireEvent[] {
  return numbered(events.flatMap((event) => [KEEPALIVE, event]).slice(1));
}

export const SOUND_STREAMS: [description: string, events: WireEvent[]][] = [
  ["a response with no output", stream("completed", [])],
  ["text with logprobs, an annotation and a late phase", text],
  ["an empty part, which has no deltas", stream("completed", [message(0, [textPart([])])])],
  ["a refusal", refusal],
  ["reasoning that streams content and summaries at once", thought],
  ["reasoning under the event names of Open Responses", openThought],
  ["a function call", call],
  ["a custom tool call", custom],
  ["a hosted tool's own events", hosted],
  ...[["program"], ["clock_call"], ["video_read_call", { execution: "server" }]].map(
    ([type, fields]) => [
      `a ${type} that the server runs, with its output under the same call_id`,
      stream("completed", [serverItem(0, type, fields), serverItem(1, `${type}_output`)]),
    ],
  ),
  ["a call that the token limit cut", cutCall],
  ["interleaved items that are done out of order", parallel],
  ["a failure that leaves calls and a hosted tool unfinished", failed],
  ["a keepalive between any two events", withKeepalives(failed)],
];
