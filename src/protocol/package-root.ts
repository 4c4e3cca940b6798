/** Two folders up from this file, and from the built one too. */
export const PACKAGE_ROOT = new URL("../../", import.meta.url);
