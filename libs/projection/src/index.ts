export * from './database.js';
export * from './embedded.js';
export * from './entity-projection.js';
export * from './entity-runner.js';
export * from './page.js';
export * from './parts.js';
export * from './projection.js';
export * from './runner.js';
export type { Writer } from './writer.js';
