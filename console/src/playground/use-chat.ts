import { useEffect, useRef, useState } from "preact/hooks";
import type { ResponseObject } from "../../../src/protocol/response.ts";
import { toRefusal } from "../api.ts";
import { FIRST_FORM, type Form, nextInput, nextRequest, type PlayedTurn } from "./requests.ts";
import { streamTurn } from "./stream-turn.ts";

export type Chat = ReturnType<typeof useChat>;

/** The playground's state, which outlasts a look at another view. */
export function useChat() {
  const [form, setForm] = useState(FIRST_FORM);
  const [turns, setTurns] = useState<PlayedTurn[]>([]);
  const [lastRequest, setLastRequest] = useState<object>();
  const [complaint, setComplaint] = useState("");
  const [isRunning, setRunning] = useState(false);
  const running = useRef<AbortController | undefined>(undefined);

  const edit = (change: Partial<Form>) => setForm((current) => ({ ...current, ...change }));
  const stop = () => running.current?.abort();
  useEffect(() => stop, []);

  async function send(): Promise<void> {
    if (isRunning) return;
    running.current = new AbortController();
    const { signal } = running.current;
    const input = nextInput(form, turns);
    let latest: ResponseObject | undefined;

    function show(response: ResponseObject): void {
      latest = response;
      setTurns([...turns, { input, response }]);
    }

    setComplaint("");
    setRunning(true);
    try {
      const request = nextRequest(form, turns);
      setLastRequest(request);
      const { status } = await streamTurn(request, signal, show);
      // After a failure, what was typed is there to be sent again.
      if (status !== "failed") edit({ message: "", outputs: {} });
    } catch (error) {
      if (latest) show({ ...latest, status: signal.aborted ? "cancelled" : "failed" });
      if (!signal.aborted) setComplaint(toRefusal(error).message);
    } finally {
      setRunning(false);
    }
  }

  function startOver(): void {
    setTurns([]);
    setComplaint("");
    setLastRequest(undefined);
  }

  return { form, turns, lastRequest, complaint, isRunning, edit, send, stop, startOver };
}
