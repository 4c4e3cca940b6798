import { useEffect, useState } from "preact/hooks";
import { type Refusal, send, toRefusal } from "./api.ts";

export interface Load<Data> {
  data?: Data;
  refusal?: Refusal;
  again(): void;
}

interface Options<Data> {
  read?(reply: Response): Promise<Data>;
  /** How soon to ask again, if at all. */
  refreshMs?(data: Data): number | undefined;
}

/** Fetches a path, and again when it changes. What an earlier path gave is never shown. */
export function useLoad<Data>(path: string, options: Options<Data> = {}): Load<Data> {
  const [outcome, setOutcome] = useState<{ path?: string; data?: Data; refusal?: Refusal }>({});
  const [round, setRound] = useState(0);
  const again = () => setRound((count) => count + 1);

  useEffect(() => {
    const leaving = new AbortController();
    let timer: number | undefined;

    async function load(): Promise<void> {
      const reply = await send(path, { signal: leaving.signal });
      const data: Data = await (options.read?.(reply) ?? reply.json());
      leaving.signal.throwIfAborted();
      setOutcome({ path, data });

      const ms = options.refreshMs?.(data);
      if (ms) timer = window.setTimeout(again, ms);
    }
    load().catch((error) => {
      if (!leaving.signal.aborted) setOutcome({ path, refusal: toRefusal(error) });
    });

    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [path, round]);

  return outcome.path === path ? { ...outcome, again } : { again };
}
