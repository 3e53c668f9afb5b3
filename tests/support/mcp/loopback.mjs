// Preloaded into servers that would listen on every address, so that they listen only on this machine's loopback.
// Giving `listen` a host would make it asynchronous, and some of these servers read their port right after the call.
import { Server } from 'node:net';

/** @type {unknown} */
const bind = Reflect.get(Server.prototype, '_listen2');
if (typeof bind !== 'function') throw new Error('This version of Node binds its servers in another way');

/** @this {Server} @param {unknown} _address @param {number} port @param {unknown} _family @param {unknown[]} rest */
function bindToLoopback(_address, port, _family, ...rest) {
  Reflect.apply(/** @type {Function} */ (bind), this, ['127.0.0.1', port, 4, ...rest]);
}

Reflect.set(Server.prototype, '_listen2', bindToLoopback);
