import { importSource } from '../../scripts/bundle.mjs';

/** Jest's global setup: starts the servers that all test files share. `global-teardown.mjs` stops them. */
export default async function setup() {
  const { prepare } = await importSource('tests/support/prepare.ts');
  Reflect.set(globalThis, 'endServers', await prepare());
}
