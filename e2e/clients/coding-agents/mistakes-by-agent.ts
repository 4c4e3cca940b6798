// The mistake that the model makes at each step of the task. Every agent meets every kind once,
// but on other tools and in other families' syntaxes.

import * as mistake from "./mistakes.ts";
import { deepSeekV31, glm, hermes, kimiK2, minimax, mistral, qwen3Coder } from "./syntaxes.ts";

export const FOR_CLAUDE_CODE = {
  list: mistake.lowerCaseName,
  readTest: mistake.leftInReasoning(qwen3Coder),
  testBefore: mistake.encodedTwice,
  search: mistake.leakedWithoutOpeningTag,
  readSource: mistake.emptyReply,
  fix: mistake.missingField,
  review: mistake.wrongShape,
  addTest: mistake.leaked(minimax),
  readChangelog: mistake.trailingComma,
  note: mistake.rawNewline,
  testAfter: mistake.extraBrace,
  answer: mistake.onlyReasoning,
};

export const FOR_CODEX = {
  list: mistake.leaked(hermes),
  readTest: mistake.emptyReply,
  testBefore: mistake.wrongShape,
  search: mistake.channelInName,
  readSource: mistake.trailingComma,
  fix: mistake.leakedWithoutOpeningTag,
  review: mistake.leftInReasoning(kimiK2),
  addTest: mistake.rawNewline,
  readChangelog: mistake.extraBrace,
  note: mistake.missingField,
  testAfter: mistake.encodedTwice,
  answer: mistake.onlyReasoning,
};

export const FOR_OPENCODE = {
  list: mistake.leakedWithoutOpeningTag,
  readTest: mistake.wrongShape,
  testBefore: mistake.capitalisedName,
  search: mistake.extraBrace,
  readSource: mistake.missingField,
  fix: mistake.leaked(glm),
  review: mistake.emptyReply,
  addTest: mistake.encodedTwice,
  readChangelog: mistake.leftInReasoning(deepSeekV31),
  note: mistake.rawNewline,
  testAfter: mistake.trailingComma,
  answer: mistake.onlyReasoning,
};

export const FOR_PI = {
  list: mistake.leaked(mistral),
  readTest: mistake.trailingComma,
  testBefore: mistake.leakedWithoutOpeningTag,
  search: mistake.encodedTwice,
  readSource: mistake.channelInName,
  fix: mistake.wrongShape,
  review: mistake.extraBrace,
  addTest: mistake.rawNewline,
  readChangelog: mistake.onlyReasoning,
  note: mistake.leftInReasoning(minimax),
  testAfter: mistake.missingField,
  answer: mistake.emptyReply,
};

export const FOR_QWEN_CODE = {
  list: mistake.extraBrace,
  readTest: mistake.leaked(qwen3Coder),
  testBefore: mistake.trailingComma,
  search: mistake.capitalisedName,
  readSource: mistake.wrongShape,
  fix: mistake.rawNewline,
  review: mistake.encodedTwice,
  addTest: mistake.leftInReasoning(hermes),
  readChangelog: mistake.missingField,
  note: mistake.leakedWithoutOpeningTag,
  testAfter: mistake.emptyReply,
  answer: mistake.onlyReasoning,
};
