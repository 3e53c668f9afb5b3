import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Child, tempDir } from '@testing';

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

const BARRED_IMPORTS = [
  ['libs/domain/src/index.ts', 'node:fs'],
  ['libs/sdk/src/index.ts', '@wakeline/log'],
  ['libs/sdk/src/index.ts', '@nestjs/common'],
  ['libs/worker/src/index.ts', 'node:child_process'],
  ['apps/cli/src/main.ts', 'child_process'],
  ['apps/gateway/src/index.ts', '@wakeline/lifecycle'],
  ['apps/dashboard/src/app.tsx', '@wakeline/sdk'],
  ['apps/gateway/src/index.ts', '../../lifecycle/src/index.js'],
];

describe('the linter', () => {
  const folder = tempDir();
  const PLANTED = {
    'first.ts': "import { second } from './second.js';",
    'second.ts': "export * from './third.js';",
    'third.ts': "import type { First } from './first.js';",
    'bystander.ts': "import { second } from './second.js';",
  };
  let barred, cycles;

  // One process does all the linting, because the linter takes seconds to load. Rules that need types are left out.
  beforeAll(async () => {
    for (const [name, text] of Object.entries(PLANTED)) writeFileSync(join(folder, name), text);
    const script = `
      const { ESLint, Linter } = require('eslint');
      const [imports, folder, planted] = JSON.parse(process.argv[1]);
      const eslint = new ESLint();
      async function lint(rule, configuredAs, text, file) {
        const { rules, plugins, languageOptions: { parser } } = await eslint.calculateConfigForFile(configuredAs);
        const config = { files: ['*.ts'], rules: { [rule]: rules[rule] }, plugins: { wakeline: plugins.wakeline }, languageOptions: { parser } };
        return new Linter({ cwd: folder }).verify(text, config, folder + '/' + file);
      }
      Promise.all([
        Promise.all(imports.map(([file, name]) => lint('no-restricted-imports', file, "import '" + name + "';", 'a.ts'))),
        Promise.all(Object.entries(planted).map(([file, text]) => lint('wakeline/no-import-cycles', 'libs/log/src/index.ts', text, file))),
      ]).then((results) => console.log(JSON.stringify(results)));`;
    const input = JSON.stringify([BARRED_IMPORTS, folder, PLANTED]);
    const { stdout, stderr } = await new Child(process.execPath, ['-e', script, input]).result();
    if (!stdout) throw new Error(stderr);
    [barred, cycles] = JSON.parse(stdout);
  });

  it.each(BARRED_IMPORTS.map((row, index) => [...row, index]))('keeps %s from importing %s', (_file, _name, index) => {
    expect(barred[index]).toMatchObject([{ ruleId: 'no-restricted-imports', severity: 2 }]);
  });

  it('refuses each import of a cycle, even a type import, and no import that only leads to the cycle', () => {
    const refusal = (files) => [{ severity: 2, message: `This import makes a cycle: ${files}` }];
    expect(cycles).toMatchObject([
      refusal('first.ts → second.ts → third.ts → first.ts'),
      refusal('second.ts → third.ts → first.ts → second.ts'),
      refusal('third.ts → first.ts → second.ts → third.ts'),
      [],
    ]);
  });
});
