// For this workspace. The published package exports only package.ts.
export * from './package.js';
export * from './waiting.js';
export { hostName, processName } from './agent/acquire.js';
export type { Permit } from './agent/permit.js';
export { BaseClient } from './client/base.js';
export { tokenFromEnvironment } from './client/client.js';
export { authorization } from './client/token.js';
export type { Transport } from './client/transport.js';
export { decoderFor, decodeText } from './encoding.js';
export { importAll, Source } from './import/import.js';
export { fromJson, outputOf, runHistory } from './runs/history.js';
export { readBlueprintAs, readYaml } from './runs/parse.js';
