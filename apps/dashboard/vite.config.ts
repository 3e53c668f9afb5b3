import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export default defineConfig({
  // Relative, so that it works under any path of a proxy.
  base: './',
  resolve: {
    alias: {
      'wakeline/browser': here('../../libs/sdk/src/browser.ts'),
      '@wakeline/domain': here('../../libs/domain/src/index.ts'),
    },
  },
  build: {
    outDir: here('../../dist/dashboard'),
    emptyOutDir: true,
    // The content security policy allows no inline script.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    // The JSON parser's library loads this only where it finds Node.
    rolldownOptions: { external: ['node:string_decoder'] },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
  },
  server: {
    host: '127.0.0.1',
    proxy: { '^/(v1/|sign-in.json)': { target: 'http://127.0.0.1:7420', changeOrigin: false } },
  },
});
