import { useState } from "preact/hooks";
import { apiKey } from "../api.ts";
import { RESPONSES_PATH } from "./stream-turn.ts";

/** Quotes text for a POSIX shell, where only the single quote itself needs escaping. */
const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

function asCurl(request: object): string {
  return [
    `curl -N ${quoted(new URL(RESPONSES_PATH, location.href).href)}`,
    ...(apiKey.get() ? ['-H "Authorization: Bearer $CALLSIGN_API_KEY"'] : []),
    "-H 'Content-Type: application/json'",
    `-d ${quoted(JSON.stringify(request))}`,
  ].join(" \\\n  ");
}

/** A button that copies a request as a curl command. If `request` throws, its error is shown. */
export function CopyAsCurl({ request }: { request(): object }) {
  const [result, setResult] = useState<{ note: string; command?: string }>();

  async function copy(): Promise<void> {
    let command: string | undefined;
    try {
      command = asCurl(request());
      await navigator.clipboard.writeText(command);
      setResult({ note: "Copied.", command });
    } catch (error) {
      // The clipboard is available only on localhost and over HTTPS, so offer the text to copy by
      // hand.
      const reason = error instanceof Error ? error.message : "";
      setResult({ note: command ? "Select this to copy it." : reason, command });
    }
  }

  return (
    <>
      <button type="button" onClick={copy}>
        Copy as curl
      </button>
      {result && (
        <div class="curl">
          <p class="quiet" role="status">
            {result.note}
          </p>
          {result.command && <pre>{result.command}</pre>}
        </div>
      )}
    </>
  );
}
