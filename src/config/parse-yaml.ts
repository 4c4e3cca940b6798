import { type ErrorCode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { decodeText } from "../base/decode-text.ts";

const QUOTE_IT = "Put the value in quotes";

/** For faults that the library words for programmers, or by quoting what may be a key. */
const FAULTS: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Use single quotes",
  MULTIPLE_DOCS: "A second document starts here. Remove the '---'",
  TAG_RESOLVE_FAILED: `A '!' starts a YAML tag, which settings do not take. ${QUOTE_IT}`,
};

/** Parses YAML as people save it. Its errors give a position, and never quote the text. */
export function parseYaml(bytes: Buffer): unknown {
  const text = decodeText(bytes)
    .replace(/\r\n?/g, "\n")
    // Text copied from a web page has no-break spaces where YAML needs plain ones.
    .replace(/(?<=^|[:,{[-])[ \u00a0]+/gm, (blanks) => " ".repeat(blanks.length));

  const lineCounter = new LineCounter();
  const document = parseDocument(text, {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: "error",
  });

  function fault(offset: number, message: string): Error {
    const { line, col } = lineCounter.linePos(offset);
    const isBareVariable = text.startsWith("${", offset - 1);
    const way = isBareVariable ? `. ${QUOTE_IT}` : "";
    return new Error(`line ${line}, column ${col}: ${message}${way}.`);
  }

  // An unknown tag is a mere warning, but would turn `!env KEY` into the key "KEY".
  const [error] = [...document.errors, ...document.warnings];
  if (error) throw fault(error.pos[0], FAULTS[error.code] ?? error.message.replace(/: .*/s, ""));

  visit(document, {
    Pair(_, { key, value }) {
      const isMerge = isScalar(key) && key.source === "<<" && key.type === "PLAIN";
      if (!isMerge || !isScalar(value)) return;
      throw fault(key.range?.[0] ?? 0, "A '<<' takes the settings to merge, such as *defaults");
    },
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      throw fault(alias.range?.[0] ?? 0, `A '*' starts an alias, but no anchor fits. ${QUOTE_IT}`);
    },
  });
  return document.toJS();
}
