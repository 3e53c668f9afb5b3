// Keeps views (tables in Postgres or PGlite) caught up with the log. Begin with `projection.ts`, and then `runner/`.
export * from './projection.js';
export * from './database/database.js';
export * from './database/embedded.js';
export * from './entities/collections.js';
export * from './entities/entity-projection.js';
export * from './entities/entity-view-runner.js';
export * from './paging/collection-page.js';
export * from './paging/page.js';
export * from './runner/view-runner.js';
export { anyOf, type RowWriter, type Writer } from './schema/table-writer.js';
export { headDigest } from './verify/digests.js';
export * from './verify/expected-rows.js';
