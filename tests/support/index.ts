// The helpers that most tests need. Unit tests import this file as `@testing`.
export * from './api.js';
export * from './billing/provider.js';
export * from './child.js';
export * from './embedded.js';
export * from './nats.js';
export * from './ports.js';
export * from './postgres.js';
export * from './programs.js';
export * from './providers/reply.js';
export * from './providers/server.js';
export * from './proxy.js';
export * from './scope.js';
export * from './stack.js';
export * from './talk.js';
export * from './until.js';
export * from './writer.js';
