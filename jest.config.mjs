import './tests/support/isolate.mjs';

const swc = ['@swc/jest', { jsc: { parser: { syntax: 'typescript', decorators: true }, target: 'es2022' } }];

const common = {
  testEnvironment: '<rootDir>/tests/support/environment.cjs',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': swc },
  moduleNameMapper: {
    '^@wakeline/(.*)$': '<rootDir>/libs/$1/src/index.ts',
    '^@testing$': '<rootDir>/tests/support/index.ts',
    '^@testing/(.*)$': '<rootDir>/tests/support/$1.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  modulePathIgnorePatterns: ['<rootDir>/(\\.nx|\\.wakeline|dist|build|bench)/'],
  globalSetup: '<rootDir>/tests/support/global-setup.mjs',
  globalTeardown: '<rootDir>/tests/support/global-teardown.mjs',
  setupFilesAfterEnv: ['<rootDir>/tests/support/after-each-file.mjs'],
};

export default {
  testTimeout: 180_000,
  // Most files start servers, and spend much of their time waiting for them.
  maxWorkers: 4,
  testSequencer: '<rootDir>/tests/support/sequencer.cjs',
  reporters: ['default', '<rootDir>/tests/support/count-reporter.mjs'],
  projects: [
    {
      ...common,
      displayName: 'node',
      testMatch: [
        '<rootDir>/{apps,libs,tests}/**/*.test.ts',
        '!**/tests/e2e/package.test.ts',
        '!**/tests/e2e/{clients,cluster,dashboard,deploy,disk,forges,git,image,mcp,models,python}/**',
      ],
    },
    { ...common, displayName: 'git', testMatch: ['<rootDir>/tests/e2e/git/*.test.ts'] },
    { ...common, displayName: 'disk', testMatch: ['<rootDir>/tests/e2e/disk/*.test.ts'] },
    { ...common, displayName: 'browser', testMatch: ['<rootDir>/tests/e2e/dashboard/*.test.ts'] },
    { ...common, displayName: 'forges', testMatch: ['<rootDir>/tests/e2e/forges/**/*.test.ts'] },
    { ...common, displayName: 'models', testMatch: ['<rootDir>/tests/e2e/models/*.test.ts'] },
    { ...common, displayName: 'python', testMatch: ['<rootDir>/{examples,tests/e2e/python}/**/*.test.ts'] },
    { ...common, displayName: 'mcp', testMatch: ['<rootDir>/tests/e2e/mcp/*.test.ts'] },
    { ...common, displayName: 'clients', testMatch: ['<rootDir>/tests/e2e/clients/*.test.ts'] },
    { ...common, displayName: 'package', testMatch: ['<rootDir>/tests/e2e/package.test.ts'] },
    { ...common, displayName: 'image', testMatch: ['<rootDir>/tests/e2e/image/*.test.ts'] },
    {
      ...common,
      displayName: 'cluster',
      testMatch: ['<rootDir>/tests/e2e/cluster/*.test.ts'],
      globalSetup: '<rootDir>/tests/e2e/cluster/global-setup.mjs',
      globalTeardown: undefined,
    },
    {
      ...common,
      displayName: 'deploy',
      testMatch: ['<rootDir>/tests/e2e/deploy/*.test.ts'],
      globalSetup: '<rootDir>/tests/e2e/deploy/global-setup.mjs',
      globalTeardown: '<rootDir>/tests/e2e/deploy/global-teardown.mjs',
    },
  ],
};
