/** The package's folder, which is two levels above both this file and its bundle in `dist/cli/`. */
export const PACKAGE_ROOT = new URL("../../", import.meta.url);

/** Locates a worker thread's script. It is always the built one, even when tests run the source. */
export const threadFile = (name: string) => new URL(`dist/cli/${name}.js`, PACKAGE_ROOT);
