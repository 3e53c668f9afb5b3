// Bundles the workspace into dist/.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { bundle } from './bundle.mjs';

/** They have files of their own beside their code, have effects outside themselves, or are seldom loaded. */
const NOT_INLINED = [
  '@electric-sql/*',
  '@opentelemetry/*',
  '@ai-sdk/*',
  '@aws-sdk/*',
  '@smithy/*',
  '@modelcontextprotocol/*',
  'undici',
  'reflect-metadata',
];
/** Those that others load only if they are installed, and that we never ask them for. */
const OPTIONAL =
  `pg-native class-validator class-transformer @nestjs/websockets @nestjs/platform-express @nestjs/typeorm
  @nestjs/mongoose @nestjs/sequelize @nestjs/axios @mikro-orm/* @grpc/* @fastify/view @fastify/multipart
  kafkajs mqtt ioredis amqplib amqp-connection-manager`.split(/\s+/);

/** @type {import('esbuild').Plugin} */
const englishOnly = {
  name: "zod's other languages",
  setup: (build) => build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: '' })),
};

rmSync('dist', { recursive: true, force: true });
const [{ metafile }] = await Promise.all([
  // The command has its packages inside it, since finding and reading their many files is most of what a start costs.
  bundle({
    entryPoints: { cli: 'apps/cli/src/main.ts', 'embedded-worker': 'libs/projection/src/embedded-worker.ts' },
    outdir: 'dist',
    splitting: true,
    packages: 'bundle',
    external: [...NOT_INLINED, ...OPTIONAL],
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [englishOnly],
    metafile: true,
  }),
  bundle({
    entryPoints: {
      index: 'libs/sdk/src/package.ts',
      browser: 'libs/sdk/src/browser.ts',
      worker: 'apps/worker/src/package.ts',
    },
    outdir: 'dist',
    chunkNames: 'lib/[name]-[hash]',
    splitting: true,
  }),
  build({ root: 'apps/dashboard', logLevel: 'warn' }),
]);
// The gateway sends these copies to the browsers that accept gzip.
for (const name of ['index.html', ...readdirSync('dist/dashboard/assets').map((asset) => `assets/${asset}`)]) {
  writeFileSync(`dist/dashboard/${name}.gz`, gzipSync(readFileSync(`dist/dashboard/${name}`)));
}
chmodSync('dist/cli.js', 0o755);
writeFileSync('dist/help.txt', execFileSync(process.execPath, ['dist/cli.js', '--help']));

const inlined = Object.keys(metafile?.inputs ?? {}).flatMap(
  (file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? [],
);
const licenses = [...new Set(inlined)].sort().map((dir) => {
  const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
  const files = readdirSync(dir).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`## ${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(dir, file), 'utf8'))].join(
    '\n\n',
  );
});
writeFileSync('dist/licenses.md', `# The packages inside cli.js\n\n${licenses.join('\n\n')}`);
