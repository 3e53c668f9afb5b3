export * from './gitea.js';
export * from './github.js';
export { git } from './tools.js';
export type * from './world.js';
