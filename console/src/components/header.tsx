import { useEffect, useRef } from "preact/hooks";
import type { Session } from "../../../src/protocol/console.ts";
import { apiKey } from "../api.ts";
import { shortId } from "../format.ts";
import { linkTo } from "../route.ts";

const VIEWS = ["Responses", "Conversations", "Traces", "Workers", "Playground"];

interface HeaderProps {
  view: string;
  session: Session | undefined;
  onSignOut(): void;
}

export function Header({ view, session, onSignOut }: HeaderProps) {
  return (
    <header class="top">
      <a class="brand" href="#/">
        <img src="icon.svg" alt="" width="22" height="22" />
        Callsign
      </a>
      <nav aria-label="Views">
        {VIEWS.map((name) => (
          <a
            key={name}
            href={linkTo(name.toLowerCase())}
            aria-current={name.toLowerCase() === view ? "page" : undefined}
          >
            {name}
          </a>
        ))}
      </nav>
      <Search />
      {session && apiKey.get() && (
        <div class="tenant">
          <span title="Tenant">{shortId(session.tenant)}</span>
          <button type="button" onClick={onSignOut}>
            Sign out
          </button>
        </div>
      )}
    </header>
  );
}

function Search() {
  const input = useRef<HTMLInputElement>(null);

  useEffect(() => {
    function focusOnSlash(event: KeyboardEvent): void {
      const isTyping = event.target instanceof Element && event.target.matches("input, textarea");
      if (event.key !== "/" || isTyping) return;
      event.preventDefault();
      input.current?.select();
    }
    addEventListener("keydown", focusOnSlash);
    return () => removeEventListener("keydown", focusOnSlash);
  }, []);

  function find(event: Event): void {
    event.preventDefault();
    const id = idIn(input.current?.value.trim() ?? "");
    if (!id) return;
    input.current?.blur();
    location.hash = linkTo("find", id);
  }

  return (
    <search>
      <form onSubmit={find}>
        <input
          ref={input}
          type="search"
          aria-label="Find by id"
          aria-keyshortcuts="/"
          placeholder="Find an id, or paste an error"
          spellcheck={false}
        />
      </form>
    </search>
  );
}

/**
 * Extracts the id from the search box. People paste whole error messages into it, such as "No tool
 * output found for function call call_1."
 */
function idIn(text: string): string {
  const words = text.split(/[\s'"`]+/).filter(Boolean);
  if (words.length < 2) return words[0] ?? "";
  return /\b[a-z]{2,5}_(?=\w*[\dA-Z])[\w-]+/.exec(text)?.[0] ?? text;
}
