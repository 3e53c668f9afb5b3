// Each export of this file is a kind. The catalogue, and so every service and client, takes its kinds from here.
export { agent } from './agent/kind.js';
export { blueprint } from './blueprint/kind.js';
export { board } from './board/kind.js';
export { conversation } from './conversation/kind.js';
export { denial } from './denial/kind.js';
export { feedback } from './feedback/kind.js';
export { memory } from './memory/kind.js';
export { persona } from './persona/kind.js';
export { project } from './project/kind.js';
export { run } from './run/kind.js';
export { schedule } from './schedule/kind.js';
export { settings } from './settings/kind.js';
export { system } from './system/kind.js';
export { throttle } from './throttle/kind.js';
export { token } from './token/kind.js';
