// `agent/` has what an agent does: pop, land and work. `bundler/` checks and merges the work that agents have landed.
// Both use `shared/` for the board's API, `git/` for the clone, and `forges/` for issues and pull requests.
export { land } from './agent/land.js';
export { pop } from './agent/pop.js';
export { promptFor } from './agent/prompt.js';
export { pushBeforeRelease, forceFree } from './agent/release.js';
export type { WorkOptions } from './agent/work/work-options.js';
export { workOnBoard } from './agent/work/work.js';
export { Bundler } from './bundler/bundler.js';
export { serveBoards, type BundlingOptions } from './bundler/serve-boards.js';
export { BoardClient } from './shared/board-client.js';
export type { BoardOptions } from './shared/board-options.js';
