import { useEffect, useState } from "preact/hooks";
import { type RequestError, send, toRequestError } from "./api.ts";

export interface Load<Data> {
  data?: Data;
  error?: RequestError;
  reload(): void;
}

interface LoadOptions<Data> {
  read?(reply: Response): Promise<Data>;
  /** Returns the delay before the path is fetched again, or undefined to stop polling. */
  refreshMs?(data: Data): number | undefined;
}

/**
 * Fetches a path, and fetches again when it changes. Data from an earlier path is never returned.
 */
export function useLoad<Data>(path: string, options: LoadOptions<Data> = {}): Load<Data> {
  const [outcome, setOutcome] = useState<{ path?: string; data?: Data; error?: RequestError }>({});
  const [round, setRound] = useState(0);
  const reload = () => setRound((count) => count + 1);

  useEffect(() => {
    const controller = new AbortController();
    let timer: number | undefined;

    async function load(): Promise<void> {
      const reply = await send(path, { signal: controller.signal });
      const data: Data = await (options.read?.(reply) ?? reply.json());
      controller.signal.throwIfAborted();
      setOutcome({ path, data });

      const ms = options.refreshMs?.(data);
      if (ms) timer = window.setTimeout(reload, ms);
    }
    load().catch((error) => {
      if (!controller.signal.aborted) setOutcome({ path, error: toRequestError(error) });
    });

    return () => {
      controller.abort();
      clearTimeout(timer);
    };
  }, [path, round]);

  return outcome.path === path ? { ...outcome, reload } : { reload };
}
