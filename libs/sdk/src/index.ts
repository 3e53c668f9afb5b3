// For this workspace. The published package exports only package.ts.
export * from './package.js';
export * from './waiting.js';
export { authorization } from './client/token.js';
