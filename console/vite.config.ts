import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  build: {
    target: "es2022",
    outDir: "../dist/console",
    emptyOutDir: true,
    modulePreload: false,
    // The server knows the files by these names.
    rollupOptions: { output: { entryFileNames: "console.js", assetFileNames: "console[extname]" } },
  },
});
