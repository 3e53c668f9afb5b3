import './testing/isolate.mjs';

const swc = ['@swc/jest', { jsc: { parser: { syntax: 'typescript', decorators: true }, target: 'es2022' } }];

const common = {
  testEnvironment: '<rootDir>/testing/environment.cjs',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': swc },
  moduleNameMapper: {
    '^@wakeline/(.*)$': '<rootDir>/libs/$1/src/index.ts',
    '^@testing$': '<rootDir>/testing/index.ts',
    '^@testing/(.*)$': '<rootDir>/testing/$1.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  modulePathIgnorePatterns: ['<rootDir>/(\\.nx|\\.wakeline|dist|build|bench)/'],
  globalSetup: '<rootDir>/testing/global-setup.mjs',
  globalTeardown: '<rootDir>/testing/global-teardown.mjs',
  setupFilesAfterEnv: ['<rootDir>/testing/after-each-file.mjs'],
};

export default {
  testTimeout: 180_000,
  // Most files start servers, and spend much of their time waiting for them.
  maxWorkers: 4,
  testSequencer: '<rootDir>/testing/sequencer.cjs',
  reporters: ['default', '<rootDir>/testing/count-reporter.mjs'],
  projects: [
    {
      ...common,
      displayName: 'node',
      testMatch: [
        '<rootDir>/{apps,libs,e2e,faults,simulation}/**/*.test.ts',
        '!**/e2e/package.test.ts',
        '!**/e2e/{cluster,dashboard,deploy,disk,forges,git,image,mcp,models,python}/**',
      ],
    },
    { ...common, displayName: 'git', testMatch: ['<rootDir>/e2e/git/*.test.ts'] },
    { ...common, displayName: 'disk', testMatch: ['<rootDir>/e2e/disk/*.test.ts'] },
    { ...common, displayName: 'browser', testMatch: ['<rootDir>/e2e/dashboard/*.test.ts'] },
    { ...common, displayName: 'forges', testMatch: ['<rootDir>/e2e/forges/**/*.test.ts'] },
    { ...common, displayName: 'models', testMatch: ['<rootDir>/e2e/models/*.test.ts'] },
    { ...common, displayName: 'python', testMatch: ['<rootDir>/{examples,e2e/python}/**/*.test.ts'] },
    { ...common, displayName: 'mcp', testMatch: ['<rootDir>/e2e/mcp/*.test.ts'] },
    { ...common, displayName: 'package', testMatch: ['<rootDir>/e2e/package.test.ts'] },
    { ...common, displayName: 'image', testMatch: ['<rootDir>/e2e/image/*.test.ts'] },
    {
      ...common,
      displayName: 'cluster',
      testMatch: ['<rootDir>/e2e/cluster/*.test.ts'],
      globalSetup: '<rootDir>/e2e/cluster/global-setup.mjs',
      globalTeardown: undefined,
    },
    {
      ...common,
      displayName: 'deploy',
      testMatch: ['<rootDir>/e2e/deploy/*.test.ts'],
      globalSetup: '<rootDir>/e2e/deploy/global-setup.mjs',
      globalTeardown: '<rootDir>/e2e/deploy/global-teardown.mjs',
    },
  ],
};
