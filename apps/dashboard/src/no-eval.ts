// Unless told before its first schema is made, the SDK's validator tries `eval`, which the content security policy reports.
const shared = globalThis as { __zod_globalConfig?: object };
Object.assign((shared.__zod_globalConfig ??= {}), { jitless: true });
