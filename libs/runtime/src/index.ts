export * from './package.js';
export { decodeKey, flawOfKey, KEY_HELP, KEY_NAMES, KEY_OF, MAX_KEY_BYTES, type KeyName } from './models/keys.js';
export * from './process-group.js';
export { OwnWorker } from './runs/own-worker.js';
export { Board, type BoardOptions } from './boards/board.js';
export { Bundler } from './boards/bundler.js';
export { forceFree, land } from './boards/land.js';
export { pop } from './boards/pop.js';
export { promptFor, work, type WorkOptions } from './boards/work.js';
