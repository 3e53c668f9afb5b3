/** Jest's global teardown for the deploy tests: stops the API server that `global-setup.mjs` has started. */
export default async function teardown() {
  await Reflect.get(globalThis, 'endApiserver')?.();
}
