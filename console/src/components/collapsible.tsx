import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";

interface CollapsibleProps {
  summary: ComponentChildren;
  isOpen?: boolean;
  children: ComponentChildren;
}

/**
 * A collapsible section. Its content is rendered only while it is open, because it may be megabytes
 * of text.
 */
export function Collapsible({ summary, isOpen = false, children }: CollapsibleProps) {
  const [open, setOpen] = useState(isOpen);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {open && children}
    </details>
  );
}
