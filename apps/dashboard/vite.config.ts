import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vite';

const absolutePath = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

/** Builds the dashboard into `dist/dashboard`, from where the gateway serves it. */
export default defineConfig({
  // URLs are relative, so that the dashboard works under any path of a proxy.
  base: './',
  resolve: {
    alias: {
      'wakeline/browser': absolutePath('../../libs/sdk/src/browser.ts'),
      '@wakeline/domain': absolutePath('../../libs/domain/src/index.ts'),
    },
  },
  build: {
    outDir: absolutePath('../../dist/dashboard'),
    emptyOutDir: true,
    // The content security policy allows no inline script, so every asset is a file of its own.
    assetsInlineLimit: 0,
    license: { fileName: 'licenses.md' },
    rolldownOptions: {
      // The streaming JSON parser loads this module only when it runs in Node.
      external: ['node:string_decoder'],
      // React is a file of its own, so that a browser keeps it in its cache from one release to the next.
      output: { codeSplitting: { groups: [{ name: 'react', test: /node_modules\/(react|react-dom|scheduler)\// }] } },
    },
    reportCompressedSize: false,
    chunkSizeWarningLimit: 700,
  },
  // Vite's development server passes API requests on to a running `wakeline dev`.
  server: {
    host: '127.0.0.1',
    // The gateway refuses a request whose `Origin` differs from its `Host`, so the proxy leaves `Host` as it is.
    proxy: { '^/(v1/|sign-in.json)': { target: 'http://127.0.0.1:7420', changeOrigin: false } },
  },
});
