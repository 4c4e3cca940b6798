import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface Props {
  summary: ComponentChildren;
  isOpen?: boolean;
  children: ComponentChildren;
}

/** Its content is laid out only while it is open, as that may be megabytes of text. */
export function Folded({ summary, isOpen = false, children }: Props) {
  const [open, setOpen] = useState(isOpen);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}
