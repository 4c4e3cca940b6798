import * as z from "zod";

/** The value of `google_credentials` that means Google's Application Default Credentials. */
export const DEFAULT_CREDENTIALS = "default";

/** The configuration keys of the protocols that Vertex serves. */
export const vertexSettingsSchema = z.object({
  google_credentials: z
    .string()
    .trim()
    // Errors name the path, so a file's content or a token must not be taken for one.
    .regex(
      /^(?!\{|-----|ya29\.|AIza|eyJ|ewo).{1,1024}$/,
      `expected '${DEFAULT_CREDENTIALS}' or the path of a key file, and not a key itself`,
    )
    .optional(),
});
