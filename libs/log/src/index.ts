export * from './bookmark.js';
export * from './entity.js';
export * from './entry.js';
export * from './follow.js';
export * from './log.js';
export * from './snapshots.js';
