export * from './package.js';
export { decodeKey, flawOfKey, KEY_HELP, KEY_NAMES, KEY_OF, MAX_KEY_BYTES, type KeyName } from './models/keys.js';
export * from './process-group.js';
export { OwnWorker } from './runs/own-worker.js';
