// `@wakeline/sdk`: the public library, and the helpers that only the other projects of this workspace may use.
// The published package exports only what `package.ts` does.
export * from './package.js';
export * from './waiting.js';
export { hostName, processName, truncatedHostName } from './agent/process-name.js';
export type { WorkPermit } from './agent/work-permit.js';
export { BaseClient } from './client/base-client.js';
export { tokenFromEnvironment } from './client/client.js';
export { buildAuthorizationHeaders } from './client/token.js';
export type { Transport } from './client/transport.js';
export { strictDecoderFor, decodeText } from './encoding.js';
export { importConversations, ImportSource } from './import/import.js';
export { createProxyKey } from './proxy/keys.js';
export { proxyUrlOf } from './proxy/proxy-url.js';
export { readBlueprintAs } from './runs/read-blueprint.js';
export { outputOf, parseStoredJson, readRunChange, readRunHistory } from './runs/run-history.js';
export { readYaml } from './yaml/read-yaml.js';
