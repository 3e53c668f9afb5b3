import { Child } from '@testing';

const tool = (path, ...args) => new Child(process.execPath, [`node_modules/${path}`, ...args]).result();

it('is an Nx workspace that knows what depends on what', async () => {
  const { stdout } = await tool(
    '.bin/nx',
    'show',
    'projects',
    '--affected',
    '--files=libs/projection/src/store.ts',
    '--json',
  );
  expect(JSON.parse(stdout)).toEqual(expect.arrayContaining(['projection', 'registry', 'persistence', 'cli']));
});

it.each([
  ['libs/domain/src/index.ts', 'node:fs'],
  ['libs/sdk/src/index.ts', '@wakeline/log'],
  ['libs/sdk/src/index.ts', '@nestjs/common'],
  ['libs/runtime/src/index.ts', 'node:child_process'],
  ['apps/cli/src/main.ts', 'child_process'],
  ['apps/gateway/src/index.ts', '@wakeline/lifecycle'],
  ['apps/dashboard/src/app.tsx', '@wakeline/sdk'],
  ['apps/gateway/src/index.ts', '../../lifecycle/src/index.js'],
])('has a lint rule that keeps %s from importing %s', async (file, name) => {
  const script = `
    const { ESLint, Linter } = require('eslint');
    new ESLint().calculateConfigForFile(${JSON.stringify(file)}).then(({ rules }) => {
      const config = { rules: { 'no-restricted-imports': rules['no-restricted-imports'] } };
      console.log(new Linter().verify(${JSON.stringify(`import '${name}';`)}, config).map(({ ruleId }) => ruleId).join());
    });`;
  expect((await new Child(process.execPath, ['-e', script]).result()).stdout).toBe('no-restricted-imports\n');
});
