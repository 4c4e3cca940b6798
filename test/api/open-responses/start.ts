import { startWithEngine } from "../../support/callsign.ts";
import { callReply, say, think } from "../../support/chat-frames.ts";
import { startWithSocket } from "../../support/socket.ts";

const dialect = "open-responses";

/** One of each kind of output: reasoning, a message and a call. */
export const RICH = [
  think("Hm, "),
  think("rain?"),
  say("Let me "),
  say("look."),
  ...callReply("Oslo"),
];

export const start = (answers, settings) => startWithEngine(answers, { dialect, ...settings });
export const startSocket = (answers) => startWithSocket(answers, { dialect });
