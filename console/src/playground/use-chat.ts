import { useEffect, useRef, useState } from "preact/hooks";
import type { ResponseObject } from "../../../src/protocol/response.ts";
import { toRequestError } from "../api.ts";
import {
  INITIAL_FORM,
  nextInput,
  nextRequest,
  type PlaygroundForm,
  type PlaygroundTurn,
} from "./requests.ts";
import { streamTurn } from "./stream-turn.ts";

export type Chat = ReturnType<typeof useChat>;

/** Holds the playground's state. The app owns it, so that it survives a visit to another view. */
export function useChat() {
  const [form, setForm] = useState(INITIAL_FORM);
  const [turns, setTurns] = useState<PlaygroundTurn[]>([]);
  const [lastRequest, setLastRequest] = useState<object>();
  const [errorMessage, setErrorMessage] = useState("");
  const [isRunning, setRunning] = useState(false);
  const running = useRef<AbortController | undefined>(undefined);

  const edit = (change: Partial<PlaygroundForm>) =>
    setForm((current) => ({ ...current, ...change }));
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

    setErrorMessage("");
    setRunning(true);
    try {
      const request = nextRequest(form, turns);
      setLastRequest(request);
      const { status } = await streamTurn(request, signal, show);
      // After a failure, keep what the user typed, so that it can be sent again.
      if (status !== "failed") edit({ message: "", outputs: {} });
    } catch (error) {
      if (latest) show({ ...latest, status: signal.aborted ? "cancelled" : "failed" });
      if (!signal.aborted) setErrorMessage(toRequestError(error).message);
    } finally {
      setRunning(false);
    }
  }

  function startOver(): void {
    setTurns([]);
    setErrorMessage("");
    setLastRequest(undefined);
  }

  return { form, turns, lastRequest, errorMessage, isRunning, edit, send, stop, startOver };
}
