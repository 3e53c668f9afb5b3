// The forges that boards are tested against: a real Gitea, and a mock of GitHub.
export * from './gitea.js';
export * from './github.js';
export { git } from './tools.js';
export type * from './world.js';
