import type { Segment, ShownItem } from "../../../src/protocol/console.ts";
import { goodTurns, type PlayedTurn } from "./requests.ts";

/** The playground's turns, in the shape in which the server shows stored ones. */
export function toSegments(turns: PlayedTurn[]): Segment[] {
  const running = turns.filter(({ response }) => response.status === "in_progress");
  const given = [...goodTurns(turns), ...running].flatMap(({ input }) => input);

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
