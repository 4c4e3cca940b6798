import { type ErrorCode, isScalar, LineCounter, parseDocument, visit } from "yaml";
import { decodeText } from "../base/decode-text.ts";

const QUOTE_IT = "Put the value in quotes";

/** Replacements for the library's messages that are too technical, or that may quote a key. */
const MESSAGES: Partial<Record<ErrorCode, string>> = {
  BAD_DQ_ESCAPE: "A backslash in double quotes starts an escape. Use single quotes",
  MULTIPLE_DOCS: "A second document starts here. Remove the '---'",
  TAG_RESOLVE_FAILED: `A '!' starts a YAML tag, which settings do not take. ${QUOTE_IT}`,
};

/**
 * Parses a YAML file, and tolerates the encodings and whitespace that editors leave. Errors give a
 * position but never quote the text, which may hold a key.
 */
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

  function syntaxError(offset: number, message: string): Error {
    const { line, col } = lineCounter.linePos(offset);
    const isBareVariable = text.startsWith("${", offset - 1);
    const advice = isBareVariable ? `. ${QUOTE_IT}` : "";
    return new Error(`line ${line}, column ${col}: ${message}${advice}.`);
  }

  // Warnings count as errors. An unknown tag is only a warning, but would turn `!env KEY` into the
  // API key "KEY".
  const [error] = [...document.errors, ...document.warnings];
  if (error)
    throw syntaxError(error.pos[0], MESSAGES[error.code] ?? error.message.replace(/: .*/s, ""));

  visit(document, {
    Pair(_, { key, value }) {
      const isMerge = isScalar(key) && key.source === "<<" && key.type === "PLAIN";
      if (!isMerge || !isScalar(value)) return;
      throw syntaxError(
        key.range?.[0] ?? 0,
        "A '<<' takes the settings to merge, such as *defaults",
      );
    },
    Alias(_, alias) {
      if (alias.resolve(document)) return;
      throw syntaxError(
        alias.range?.[0] ?? 0,
        `A '*' starts an alias, but no anchor fits. ${QUOTE_IT}`,
      );
    },
  });
  return document.toJS();
}
