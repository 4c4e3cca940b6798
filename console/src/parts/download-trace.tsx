import { useState } from "preact/hooks";
import { send, toRefusal } from "../api.ts";
import { pathTo } from "../route.ts";

/** A button, since a link could not carry the key. */
export function DownloadTrace({ id }: { id: string }) {
  const [complaint, setComplaint] = useState("");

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
        onClick={() => download().catch((error) => setComplaint(toRefusal(error).message))}
      >
        Download trace
      </button>
      {complaint && <span role="alert">{complaint}</span>}
    </>
  );
}
