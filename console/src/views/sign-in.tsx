import { useEffect, useRef } from "preact/hooks";
import { apiKey } from "../api.ts";

export function SignIn({ onSignIn }: { onSignIn(): void }) {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);

  function submit(event: Event): void {
    event.preventDefault();
    apiKey.set(input.current?.value.trim() ?? "");
    onSignIn();
  }

  return (
    <main>
      <form class="sign-in card" onSubmit={submit}>
        <h1 class="brand">
          <img src="icon.svg" alt="" width="28" height="28" />
          Callsign
        </h1>
        <label>
          API key
          <input ref={input} type="password" required pattern=" *[!-~]+ *" autocomplete="off" />
        </label>
        {apiKey.get() && (
          <p class="notice bad" role="alert">
            This server does not know that key.
          </p>
        )}
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="quiet">
          Use the key that your clients send. You will see its tenant's data. The key stays in this
          tab.
        </p>
      </form>
    </main>
  );
}
