import type { ComponentChildren } from "preact";
import { useEffect, useRef } from "preact/hooks";

interface Props {
  title: string;
  id?: string;
  controls?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, id, controls, children }: Props) {
  const heading = useRef<HTMLHeadingElement>(null);

  // As after a real navigation, the keyboard and a screen reader go on from the new page's top.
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
