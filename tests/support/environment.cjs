const { runInContext } = require('node:vm');
const { TestEnvironment } = require('jest-environment-node');

/** Globals that no test replaces. Fake timers replace `Date`, `performance` and the timers, so those are not here. */
const FIXED_GLOBALS =
  `Array ArrayBuffer BigInt Boolean Buffer DataView Error Function JSON Map Math Number Object Promise Reflect
  RegExp Set String Symbol TextDecoder TextEncoder TypeError Uint8Array WeakMap WeakSet isFinite isNaN parseInt`.split(
    /\s+/,
  );

/**
 * Jest's environment for Node, with faster globals. In Jest's sandbox each read of a global such as `Object` calls out
 * of JavaScript and through a proxy. A constant of the same name at the top level of the sandbox is read directly.
 */
module.exports = class QuickGlobalsEnvironment extends TestEnvironment {
  /** @override */
  async setup() {
    await super.setup();
    const sandbox = this.getVmContext();
    if (sandbox) runInContext(`const { ${FIXED_GLOBALS.join(', ')} } = globalThis;`, sandbox);
  }
};
