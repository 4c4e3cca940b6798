import type { Frontend } from "../frontend.ts";

/** How all of OpenAI's APIs carry a key and an error. The server's own routes do the same. */
export const OPENAI_CONVENTIONS: Pick<Frontend, "readKey" | "encodeError"> = {
  readKey: ({ authorization = "" }) => /^Bearer +(\S+)$/i.exec(authorization)?.[1],
  encodeError: ({ body }) => ({ error: body }),
};
