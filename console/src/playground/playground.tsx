import { useEffect, useRef } from "preact/hooks";
import type { ShownItem } from "../../../src/protocol/console.ts";
import { Page } from "../components/page.tsx";
import { Timeline } from "../timeline/timeline.tsx";
import { CopyAsCurl } from "./curl.tsx";
import { nextRequest, openCalls } from "./requests.ts";
import { Settings, TextField } from "./settings.tsx";
import { toSegments } from "./to-segments.ts";
import type { Chat } from "./use-chat.ts";

export function Playground({ chat }: { chat: Chat }) {
  const { form, turns, isRunning, errorMessage, edit } = chat;
  const pendingIds = isRunning ? [] : openCalls(turns).map(({ call_id }) => call_id);
  const thread = useRef<HTMLDivElement>(null);

  // Focus the Stop button when a turn starts, and the next text field when it ends.
  useEffect(() => {
    const wanted = thread.current?.querySelector(isRunning ? "button" : "textarea");
    if (isRunning || chat.lastRequest) wanted?.focus();
  }, [isRunning]);

  function renderOutputField({ item }: ShownItem) {
    const id = pendingIds.find((each) => each === item.call_id);
    if (!id) return null;
    return (
      <div class="half">
        <TextField
          name={`Output of ${item.name}`}
          value={form.outputs[id] ?? ""}
          onChange={(text) => edit({ outputs: { ...form.outputs, [id]: text } })}
        />
      </div>
    );
  }

  function submit(event: Event): void {
    event.preventDefault();
    void chat.send();
  }

  /** Returns the request that Send would make, or the last one sent if there is nothing to send. */
  function request(): object {
    const isBlank = pendingIds.length === 0 && form.message === "";
    return ((isBlank || isRunning) && chat.lastRequest) || nextRequest(form, turns);
  }

  return (
    <Page title="Playground">
      <form class="playground" onSubmit={submit}>
        <Settings form={form} edit={edit} />
        <div ref={thread}>
          <Timeline segments={toSegments(turns)} renderOutputField={renderOutputField} />
          <div class="card composer">
            {pendingIds.length === 0 && !isRunning && (
              <TextField
                name="Message"
                value={form.message}
                onChange={(message) => edit({ message })}
                isRequired
              />
            )}
            {errorMessage && (
              <p class="notice bad" role="alert">
                {errorMessage}
              </p>
            )}
            <div class="controls">
              {isRunning ? (
                <button key="stop" type="button" onClick={chat.stop}>
                  Stop
                </button>
              ) : (
                <button key="send" type="submit" class="primary" title="Ctrl+Enter">
                  {pendingIds.length > 0 ? "Send output" : "Send"}
                </button>
              )}
              <button
                type="button"
                onClick={chat.startOver}
                disabled={isRunning || turns.length === 0}
              >
                Start over
              </button>
              <CopyAsCurl key={turns.length} request={request} />
            </div>
          </div>
        </div>
      </form>
    </Page>
  );
}
