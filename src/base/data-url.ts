import { unescape as unescapeUri } from "node:querystring";

const DATA_URL = /^data:([^,;]{0,200})([^,]{0,200}),/i;

/** Reads a data URL. Its `type` is undefined if the URL does not tell what its data is. */
export function readDataUrl(url: string): { type: string | undefined; base64: string } | undefined {
  const [prefix, given = "", parameters = ""] = DATA_URL.exec(url) ?? [];
  if (!prefix) return undefined;

  const body = url.slice(prefix.length);
  const isBase64 = /;base64$/i.test(parameters);
  const type = given.toLowerCase().replace("image/jpg", "image/jpeg");
  return {
    type: type === "" || type === "application/octet-stream" ? undefined : type,
    base64: isBase64 ? body : Buffer.from(unescapeUri(body)).toString("base64"),
  };
}
