export { Board, type BoardOptions } from './board/board.js';
export { Bundler } from './board/bundler.js';
export { land } from './board/land.js';
export { pop } from './board/pop.js';
export { promptFor } from './board/prompt.js';
export { beforeRelease, forceFree } from './board/release.js';
export { serveBoards, type BundlingOptions } from './board/served.js';
export type { WorkOptions } from './board/item-runner.js';
export { work } from './board/work.js';
