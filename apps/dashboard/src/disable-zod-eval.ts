// Zod, which the SDK validates with, tries `eval` to speed itself up. The page's content security policy reports that
// as a violation. Zod must be configured before its first schema is created, so main.tsx imports this file first.

const globals = globalThis as { __zod_globalConfig?: object };
globals.__zod_globalConfig ??= {};
Object.assign(globals.__zod_globalConfig, { jitless: true });
