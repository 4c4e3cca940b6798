// The second half of a surrogate pair is not counted, so the counts of a text's pieces add up even
// if a pair was split between them.
const isSecondHalf = (text: string, at: number) => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** The length of a text as Python gives it, in which an emoji is one character. */
export function countCodePoints(text: string): number {
  let count = 0;
  for (let at = 0; at < text.length; at++) if (!isSecondHalf(text, at)) count++;
  return count;
}

/** The string index that lies `count` code points after the index `from`, or else the text's end. */
export function indexAfter(text: string, from: number, count: number): number {
  let at = from;
  for (let left = count; left > 0 && at < text.length; left--) {
    at += isSecondHalf(text, at + 1) ? 2 : 1;
  }
  return at;
}
