/** Two folders up from this file, and from the built one too. */
export const PACKAGE_ROOT = new URL("../../", import.meta.url);

/** A thread runs from the build, even when the tests run the code that starts it from its source. */
export const threadFile = (name: string) => new URL(`dist/cli/${name}.js`, PACKAGE_ROOT);
