import { importSource } from '../../../scripts/bundle.mjs';

export default async function setup() {
  const { prepare } = await importSource('tests/e2e/deploy/apiserver.ts');
  Reflect.set(globalThis, 'endApiserver', await prepare());
}
