import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface PageProps {
  title: string;
  id?: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, id, controls, children }: PageProps) {
  const heading = useRef<HTMLHeadingElement>(null);

  // Focus the heading, so that the keyboard and screen readers start there as after a page load.
  useEffect(() => {
    document.title = `${title} · Callsign`;
    const isTyping = document.activeElement?.matches("input, textarea");
    if (!isTyping) heading.current?.focus({ preventScroll: true });
  }, [title, id]);

  return (
    <>
      <div class="page-head">
        <h1 ref={heading} tabIndex={-1}>
          {title} {id && <code>{id}</code>}
        </h1>
        {controls}
      </div>
      {children}
    </>
  );
}
