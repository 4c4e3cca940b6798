import type { Conventions } from "../frontend.ts";

/** How all of OpenAI's APIs carry a key and an error. The server's own routes do the same. */
export const OPENAI_CONVENTIONS: Conventions = {
  readKey: ({ authorization = "" }) => /^Bearer +(\S+)$/i.exec(authorization)?.[1],
  encodeError: ({ status, body }) => ({ status, body: { error: body } }),
};

/** The last frame of a stream in OpenAI's APIs. */
export const DONE_FRAME = "data: [DONE]\n\n";
