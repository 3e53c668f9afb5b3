import { importSource } from '../../../scripts/bundle.mjs';

/** Jest's global setup for the deploy tests: starts their Kubernetes API server. `global-teardown.mjs` stops it. */
export default async function setup() {
  const { prepare } = await importSource('tests/e2e/deploy/apiserver.ts');
  Reflect.set(globalThis, 'endApiserver', await prepare());
}
