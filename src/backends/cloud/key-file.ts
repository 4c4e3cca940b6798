import { createPrivateKey } from "node:crypto";
import { readFile } from "node:fs/promises";
import * as z from "zod";
import { decodeText } from "../../base/decode-text.ts";
import { isJsonObject, parseJsonObject } from "../../base/json.ts";
import { formatPath } from "../../protocol/parse.ts";

const text = z.string().min(1);
const tokenUrl = z.url({ protocol: /^https?$/ }).optional();

/** The kinds of file that Google's console and gcloud write. The library reads the other fields. */
const keyFileSchema = z.discriminatedUnion("type", [
  z.looseObject({
    type: z.literal("service_account"),
    client_email: text,
    private_key: text.refine(isPrivateKey),
    token_uri: tokenUrl,
  }),
  z.looseObject({
    type: z.literal("authorized_user"),
    client_id: text,
    client_secret: text,
    refresh_token: text,
    token_uri: tokenUrl,
  }),
  z.looseObject({
    type: z.literal("external_account"),
    audience: text,
    subject_token_type: text,
    credential_source: z.looseObject({}),
  }),
  z.looseObject({ type: z.literal("external_account_authorized_user"), refresh_token: text }),
  z.looseObject({
    type: z.literal("impersonated_service_account"),
    service_account_impersonation_url: text,
    source_credentials: z.looseObject({}),
  }),
]);

export type KeyFile = z.output<typeof keyFileSchema>;

/**
 * Reads a file of Google's credentials. No error quotes the file, as the library's own errors would
 * for broken JSON.
 */
export async function readKeyFile(path: string): Promise<KeyFile> {
  const bytes = await readFile(path).catch((error: unknown) => {
    const code = isJsonObject(error) ? error.code : undefined;
    throw new Error(
      code === "ENOENT" ? `there is no file ${path}` : `${path} cannot be read (${code})`,
    );
  });

  const content = parseJsonObject(decodeText(bytes, { name: path }));
  if (!content) throw new Error(`${path} is not a JSON object. Download the key again, as JSON`);

  const { data, error } = keyFileSchema.safeParse(content);
  if (data) return data;

  const field = formatPath(error.issues[0]?.path ?? []);
  if (field !== "type") throw new Error(`${path} has no usable '${field}'. Download the key again`);
  throw new Error(
    `${path} has no 'type' of Google's credentials, such as service_account or authorized_user`,
  );
}

function isPrivateKey(pem: string): boolean {
  try {
    return createPrivateKey(pem).asymmetricKeyType === "rsa";
  } catch {
    return false;
  }
}
