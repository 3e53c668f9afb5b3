import { importSource } from '../../scripts/bundle.mjs';

export default async function setup() {
  const { prepare } = await importSource('tests/support/prepare.ts');
  Reflect.set(globalThis, 'endServers', await prepare());
}
