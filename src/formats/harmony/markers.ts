import type { Marker } from "../encoding/vocabulary.ts";

const marker = (name: string, id: number): Marker => ({ id, text: `<|${name}|>` });

export const MARKERS = {
  startOfText: marker("startoftext", 199_998),
  endOfText: marker("endoftext", 199_999),
  return: marker("return", 200_002),
  constrain: marker("constrain", 200_003),
  channel: marker("channel", 200_005),
  start: marker("start", 200_006),
  end: marker("end", 200_007),
  message: marker("message", 200_008),
  call: marker("call", 200_012),
};

/** The number of token ids. Those that are neither text nor in `MARKERS` are reserved. */
export const VOCABULARY_SIZE = 201_088;
