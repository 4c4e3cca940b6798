/** Where a value lies in a JSON text. */
export interface JsonNode {
  start: number;
  end: number;
  /** Where the member begins: at its key in an object, and otherwise at the value. */
  memberStart: number;
  parent: JsonNode | undefined;
  /** The members of an object or an array, in the order of the text. */
  children?: Map<string, JsonNode>;
}

const TOKEN = /("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}[\]]|[\w.+-]+/g;

/** Locates the values of a strict JSON text. Returns undefined if an object has a key twice. */
export function locateValues(text: string): JsonNode | undefined {
  let root: JsonNode | undefined;
  let open: JsonNode | undefined;
  let key: { name: string; start: number } | undefined;

  for (const { 0: token, 1: string = "", 2: colon, index: start } of text.matchAll(TOKEN)) {
    const end = start + token.length;
    if (colon) {
      key = { name: JSON.parse(string), start };
    } else if (open && (token === "}" || token === "]")) {
      open.end = end;
      open = open.parent;
    } else {
      const node: JsonNode = { start, end, memberStart: key?.start ?? start, parent: open };
      const name = key?.name ?? `${open?.children?.size}`;
      if (open?.children?.has(name)) return undefined;
      open?.children?.set(name, node);
      if (token === "{" || token === "[") open = Object.assign(node, { children: new Map() });
      root ??= node;
      key = undefined;
    }
  }
  return root;
}

/** Gives values new texts, and leaves out the fields whose new text is undefined. */
export function editJson(text: string, changes: Map<JsonNode, string | undefined>): string {
  const isOmitted = (node: JsonNode) => changes.has(node) && changes.get(node) === undefined;
  const edits = [...changes].flatMap(([{ start, end }, text]) =>
    text ? { start, end, text } : [],
  );

  for (const object of new Set([...changes.keys()].filter(isOmitted).map(({ parent }) => parent))) {
    const fields = [...(object?.children?.values() ?? [])];
    const lastKept = fields.findLastIndex((field) => !isOmitted(field));
    for (const [at, field] of fields.entries()) {
      if (!isOmitted(field)) continue;
      // A field goes with the comma after it, or with the one before it if no later field stays.
      const start = (at < lastKept ? undefined : fields[at - 1]?.end) ?? field.memberStart;
      const end = (at < lastKept ? fields[at + 1]?.memberStart : undefined) ?? field.end;
      edits.push({ start, end, text: "" });
    }
  }

  edits.sort((a, b) => a.start - b.start);
  const parts = edits.map(
    (edit, at) => text.slice(edits[at - 1]?.end ?? 0, edit.start) + edit.text,
  );
  return parts.join("") + text.slice(edits.at(-1)?.end ?? 0);
}
