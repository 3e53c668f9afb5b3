// Builds the package into dist/: the `wakeline` command, the libraries that the package exports, and the dashboard.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { build } from 'vite';
import { bundle } from './bundle.mjs';

/**
 * These packages stay outside the bundle. They have files beside their code, have global effects, or are seldom loaded.
 */
const EXTERNAL_PACKAGES = [
  '@electric-sql/*',
  '@opentelemetry/*',
  '@ai-sdk/*',
  '@aws-sdk/*',
  '@smithy/*',
  '@modelcontextprotocol/*',
  '@pydantic/*',
  'undici',
  'reflect-metadata',
];
/** Our dependencies load these packages only on demand, for features that Wakeline never uses. */
const UNUSED_OPTIONAL_PACKAGES = [
  'pg-native',
  'class-validator',
  'class-transformer',
  '@nestjs/websockets',
  '@nestjs/platform-express',
  '@nestjs/typeorm',
  '@nestjs/mongoose',
  '@nestjs/sequelize',
  '@nestjs/axios',
  '@mikro-orm/*',
  '@grpc/*',
  '@fastify/view',
  '@fastify/multipart',
  'kafkajs',
  'mqtt',
  'ioredis',
  'amqplib',
  'amqp-connection-manager',
];

/** The part of a path that leads to the folder of the innermost package, whose name may have a scope. */
const PACKAGE_DIR = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENSE_FILE = /^(licen[cs]e|notice)/i;

/** @type {import('esbuild').Plugin} */
const dropZodLocales = {
  name: "zod's other languages",
  setup: (build) => build.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({ contents: '' })),
};

rmSync('dist', { recursive: true, force: true });
const [{ metafile }] = await Promise.all([
  bundleCommand(),
  bundleLibraries(),
  build({ root: 'apps/dashboard', logLevel: 'warn' }),
]);
compressDashboard();
chmodSync('dist/cli.js', 0o755);
writeFileSync('dist/help.txt', execFileSync(process.execPath, ['dist/cli.js', '--help']));
writeLicenses(Object.keys(metafile?.inputs ?? {}));

/**
 * The command's dependencies are bundled into it, since finding and reading their many files is most of what a start
 * costs.
 */
function bundleCommand() {
  return bundle({
    entryPoints: { cli: 'apps/cli/src/main.ts', 'embedded-worker': 'libs/projection/src/embedded-worker.ts' },
    outdir: 'dist',
    splitting: true,
    packages: 'bundle',
    external: [...EXTERNAL_PACKAGES, ...UNUSED_OPTIONAL_PACKAGES],
    // Bundled CommonJS packages call `require`, which an ES module does not have.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [dropZodLocales],
    metafile: true,
  });
}

function bundleLibraries() {
  return bundle({
    entryPoints: {
      index: 'libs/sdk/src/package.ts',
      browser: 'libs/sdk/src/browser.ts',
      worker: 'apps/worker/src/package.ts',
    },
    outdir: 'dist',
    chunkNames: 'lib/[name]-[hash]',
    splitting: true,
  });
}

/** The gateway sends these copies to the browsers that accept gzip. */
function compressDashboard() {
  const assets = readdirSync('dist/dashboard/assets').map((asset) => `assets/${asset}`);
  for (const name of ['index.html', ...assets]) {
    writeFileSync(`dist/dashboard/${name}.gz`, gzipSync(readFileSync(`dist/dashboard/${name}`)));
  }
}

/**
 * Collects the licenses of the packages that are bundled into the command.
 * @param {string[]} bundledFiles
 */
function writeLicenses(bundledFiles) {
  const packageDirs = new Set(bundledFiles.flatMap((file) => PACKAGE_DIR.exec(file)?.[0] ?? []));
  const sections = [...packageDirs].sort().map((dir) => {
    const { name, version, license } = JSON.parse(readFileSync(join(dir, 'package.json'), 'utf8'));
    const licenseFiles = readdirSync(dir).filter((file) => LICENSE_FILE.test(file));
    const texts = licenseFiles.map((file) => readFileSync(join(dir, file), 'utf8'));
    return [`## ${name} ${version} (${license})`, ...texts].join('\n\n');
  });
  writeFileSync('dist/licenses.md', `# The packages inside cli.js\n\n${sections.join('\n\n')}`);
}
