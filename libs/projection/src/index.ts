export * from './database.js';
export * from './embedded.js';
export * from './page.js';
export * from './projection.js';
export * from './runner.js';
