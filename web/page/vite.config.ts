import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

export default defineConfig({
  root: fileURLToPath(new URL('.', import.meta.url)),
  // Relative addresses let a proxy serve the page under any path.
  base: './',
  // The content security policy allows no data: URLs, so nothing may be inlined.
  build: { outDir: '../../dist/page', emptyOutDir: true, assetsInlineLimit: 0, modulePreload: false },
});
