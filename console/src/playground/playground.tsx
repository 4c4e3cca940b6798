import { useEffect, useRef } from "preact/hooks";
import type { ShownItem } from "../../../src/protocol/console.ts";
import { Page } from "../parts/page.tsx";
import { Timeline } from "../timeline/timeline.tsx";
import { CopyAsCurl } from "./curl.tsx";
import { nextRequest, openCalls } from "./requests.ts";
import { Settings, TextField } from "./settings.tsx";
import { toSegments } from "./to-segments.ts";
import type { Chat } from "./use-chat.ts";

export function Playground({ chat }: { chat: Chat }) {
  const { form, turns, isRunning, complaint, edit } = chat;
  const owed = isRunning ? [] : openCalls(turns).map(({ call_id }) => call_id);
  const thread = useRef<HTMLDivElement>(null);

  // As a turn begins and ends, the keyboard goes to what is wanted next.
  useEffect(() => {
    const wanted = thread.current?.querySelector(isRunning ? "button" : "textarea");
    if (isRunning || chat.lastRequest) wanted?.focus();
  }, [isRunning]);

  function askFor({ item }: ShownItem) {
    const id = owed.find((each) => each === item.call_id);
    if (!id) return null;
    return (
      <div class="half">
        <TextField
          name={`Output of ${item.name}`}
          value={form.outputs[id] ?? ""}
          onTyped={(text) => edit({ outputs: { ...form.outputs, [id]: text } })}
        />
      </div>
    );
  }

  function submit(event: Event): void {
    event.preventDefault();
    void chat.send();
  }

  /** The request that Send would make, or while there is none, the last that was made. */
  function request(): object {
    const isBlank = owed.length === 0 && form.message === "";
    return ((isBlank || isRunning) && chat.lastRequest) || nextRequest(form, turns);
  }

  return (
    <Page title="Playground">
      <form class="playground" onSubmit={submit}>
        <Settings form={form} edit={edit} />
        <div ref={thread}>
          <Timeline segments={toSegments(turns)} askFor={askFor} />
          <div class="card composer">
            {owed.length === 0 && !isRunning && (
              <TextField
                name="Message"
                value={form.message}
                onTyped={(message) => edit({ message })}
                isRequired
              />
            )}
            {complaint && (
              <p class="notice bad" role="alert">
                {complaint}
              </p>
            )}
            <div class="controls">
              {isRunning ? (
                <button key="stop" type="button" onClick={chat.stop}>
                  Stop
                </button>
              ) : (
                <button key="send" type="submit" class="primary" title="Ctrl+Enter">
                  {owed.length > 0 ? "Send output" : "Send"}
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
