import { useState } from "preact/hooks";
import { send, toRequestError } from "../api.ts";
import { pathTo } from "../route.ts";

/** Downloads a trace. It is a button, because a link could not send the API key in a header. */
export function DownloadTrace({ id }: { id: string }) {
  const [errorMessage, setErrorMessage] = useState("");

  async function download(): Promise<void> {
    const reply = await send(`api/${pathTo("traces", id)}`, {});
    const link = document.createElement("a");
    link.href = URL.createObjectURL(await reply.blob());
    link.download = `${id}.jsonl`;
    link.click();
    URL.revokeObjectURL(link.href);
  }

  return (
    <>
      <button
        type="button"
        onClick={() => download().catch((error) => setErrorMessage(toRequestError(error).message))}
      >
        Download trace
      </button>
      {errorMessage && <span role="alert">{errorMessage}</span>}
    </>
  );
}
