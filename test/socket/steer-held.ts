import { textReply } from "../support/chat-frames.ts";
import { startWithSocket } from "../support/socket.ts";

/** Begins a response, steers it while its engine is held, and lets the engine go on. */
export async function steerHeld(answer, { body, later = textReply("Later."), settings } = {}) {
  // A call shows that the engine has begun only if it is not held back.
  const upstream = { stream_arguments: true, ...settings?.upstream };
  const started = await startWithSocket([answer, later], { ...settings, upstream });
  const { socket } = started;
  const id = await socket.begin({ input: "First", ...body });
  await socket.until("response.output_item.added");
  socket.steer(id, "Steer");
  const accepted = await socket.until("response.steer.accepted");
  answer.release();
  return { ...started, accepted, parent: await socket.end() };
}
