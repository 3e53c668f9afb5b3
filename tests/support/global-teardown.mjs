/** Jest's global teardown: stops the servers that `global-setup.mjs` has started. */
export default async function teardown() {
  await Reflect.get(globalThis, 'endServers')?.();
}
