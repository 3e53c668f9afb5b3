// Preloaded into servers that would listen on every address, so that they listen only on this machine's loopback.
import { Server } from 'node:net';

/** @type {unknown} */
const listen = Reflect.get(Server.prototype, 'listen');

/** @this {Server} @param {unknown} port @param {unknown[]} rest */
function listenOnLoopback(port, ...rest) {
  const callbacks = rest.filter((argument) => typeof argument === 'function');
  Reflect.apply(/** @type {Function} */ (listen), this, [Number(port), '127.0.0.1', ...callbacks]);
  return this;
}

Reflect.set(Server.prototype, 'listen', listenOnLoopback);
