import type { Segment, ShownItem } from "../../../src/protocol/console.ts";
import { type PlaygroundTurn, successfulTurns } from "./requests.ts";

/** Converts the playground's turns to the segments in which the server returns stored turns. */
export function toSegments(turns: PlaygroundTurn[]): Segment[] {
  const running = turns.filter(({ response }) => response.status === "in_progress");
  const given = [...successfulTurns(turns), ...running].flatMap(({ input }) => input);

  return turns.map(({ input, response }) => {
    const { id, created_at, status, model, usage, error, incomplete_details } = response;
    const output = response.output.map((item): ShownItem => {
      if (typeof item.call_id !== "string") return { item };
      const answer = given.find(({ call_id }) => call_id === item.call_id);
      return { item, answer: answer ? { item: answer } : null };
    });

    return {
      turn: {
        id,
        created_at,
        status,
        model,
        usage: usage ?? undefined,
        reason: error?.message ?? incomplete_details?.reason,
        tools: [],
        has_trace: false,
        continuations: [],
      },
      items: [...input.flatMap((item) => (item.type === "message" ? [{ item }] : [])), ...output],
      omitted: 0,
    };
  });
}
