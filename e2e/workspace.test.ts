import { readdirSync, readFileSync } from 'node:fs';
import { Child } from '@testing';

const PROJECTS = ['apps', 'libs'].flatMap((parent) => readdirSync(parent).map((name) => `${parent}/${name}`));

const tool = (path, ...args) => new Child(process.execPath, [`node_modules/${path}`, ...args]).result();

it('marks only the dependents of a library as affected by a change in it', async () => {
  const changed = '--files=libs/projection/src/store.ts';
  const { stdout } = await tool('.bin/nx', 'show', 'projects', '--affected', changed, '--json');
  expect(JSON.parse(stdout).sort()).toEqual(['cli', 'persistence', 'projection', 'registry', 'wakeline']);
});

it.each(PROJECTS)('gives %s the shared targets, and a tsconfig.json for the type checker', (root) => {
  const { targets } = JSON.parse(readFileSync(`${root}/project.json`, 'utf8'));
  expect(Object.keys(targets)).toEqual(['build', 'test', 'lint', 'typecheck']);
  expect(JSON.parse(readFileSync(`${root}/tsconfig.json`, 'utf8')).extends).toBe('../../tsconfig.base.json');
});

it.each([
  ['libs/domain/src/index.ts', 'node:fs'],
  ['libs/sdk/src/index.ts', '@wakeline/log'],
  ['libs/sdk/src/index.ts', '@nestjs/common'],
  ['libs/worker/src/index.ts', 'node:child_process'],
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
