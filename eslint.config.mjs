import { readdirSync, readFileSync } from 'node:fs';
import { defineConfig } from 'eslint/config';
import typescript from 'typescript-eslint';
import { findCycle, noImportCycles } from './scripts/import-cycles.mjs';

/** The tags that a project with each tag may import from. */
const MAY_IMPORT = {
  'scope:domain': [],
  'scope:log': ['scope:domain'],
  'scope:projection': ['scope:domain', 'scope:log'],
  'scope:service': ['scope:domain', 'scope:log'],
  'scope:process': [],
  'scope:sdk': ['scope:domain', 'scope:process'],
  'scope:worker': ['scope:domain', 'scope:process', 'scope:sdk'],
  'scope:models': ['scope:domain', 'scope:sdk', 'scope:worker'],
  'scope:conversations': ['scope:domain', 'scope:process', 'scope:sdk', 'scope:worker', 'scope:models'],
  'scope:workflows': ['scope:domain', 'scope:process', 'scope:sdk', 'scope:worker', 'scope:models'],
  'scope:boards': ['scope:domain', 'scope:process', 'scope:sdk', 'scope:worker'],
  'type:service': ['type:lib'],
  // It has only what the package exports, as `wakeline/browser`.
  'type:page': [],
  'type:cli': ['type:lib', 'type:service'],
};

const NEST = { regex: '^@nestjs/', message: 'The SDK and the worker run without Nest.' };

/** Packages that a project with each tag must not import. */
const BARRED = {
  'scope:domain': {
    regex: '^(?!(zod|ms|croner)$|\\.)',
    message: 'The domain is pure: it imports only zod, ms and croner.',
  },
  'scope:sdk': NEST,
  'scope:worker': NEST,
  'scope:models': NEST,
  'scope:conversations': NEST,
  'scope:workflows': NEST,
  'scope:boards': NEST,
};

/** Tests, and the samples that a kind gives them. */
const TESTS = '**/*.{test,samples}.ts';

const CHILD_PROCESS = { regex: '^(node:)?child_process$', message: 'Start programs with @wakeline/process.' };

const JETSTREAM_MESSAGE = 'Only libs/log touches JetStream. Use one of its stores, or give Log a method.';
const JETSTREAM_PACKAGES = { regex: '^(@nats-io/(jetstream|kv|obj)|nats)(/|$)', message: JETSTREAM_MESSAGE };
/** JetStream's own subjects, and the clients that a Log holds. */
const JETSTREAM_SYNTAX = [
  'Literal[value=/^[$](JS|KV|O)[.]/]',
  'TemplateElement[value.raw=/^[$](JS|KV|O)[.]/]',
  'MemberExpression[property.name=/^(js|manager)$/]',
  'ObjectPattern > Property[key.name=/^(js|manager)$/]',
].map((selector) => ({ selector, message: JETSTREAM_MESSAGE }));

/** One statement does one thing. */
const PLAIN_STATEMENTS = {
  curly: ['error', 'multi-line'],
  'no-multi-assign': 'error',
  'no-nested-ternary': 'error',
  'no-return-assign': ['error', 'always'],
  'no-sequences': 'error',
};
const PAIRED_ASSIGNMENT = {
  selector:
    ':matches(VariableDeclarator[id.type=ArrayPattern] > ArrayExpression.init, AssignmentExpression[left.type=ArrayPattern] > ArrayExpression.right)',
  message: 'Assign one variable in each statement.',
};

const projects = ['apps', 'libs'].flatMap((parent) =>
  readdirSync(new URL(parent, import.meta.url)).map((name) => ({
    root: `${parent}/${name}`,
    ...JSON.parse(readFileSync(new URL(`${parent}/${name}/project.json`, import.meta.url), 'utf8')),
  })),
);

/** The names of the projects that a project may import. */
function importableBy(name) {
  const { tags } = projects.find((project) => project.name === name);
  const allowedTags = tags.flatMap((tag) => MAY_IMPORT[tag] ?? []);
  return projects.filter((other) => other.tags.some((tag) => allowedTags.includes(tag))).map((other) => other.name);
}

// An import between projects must be allowed above. So if what is allowed has no cycle, the projects have none.
for (const { name } of projects) {
  const cycle = findCycle(name, importableBy(name), importableBy);
  if (cycle) throw new Error(`The tags allow a cycle of projects: ${cycle.join(' → ')}`);
}

const boundaries = projects.map(({ root, name, tags }) => {
  const allowed = importableBy(name);
  const patterns = [
    {
      regex: `^@wakeline/(?!(${allowed.join('|')})$)`,
      message: `${name} may import: ${allowed.join(', ') || 'none'}.`,
    },
    { regex: '^\\.\\./(.*/)?src/', message: 'Import another project by its @wakeline name.' },
    ...tags.flatMap((tag) => BARRED[tag] ?? []),
    ...(tags.includes('scope:process') ? [] : [CHILD_PROCESS]),
    ...(tags.includes('scope:log') ? [] : [JETSTREAM_PACKAGES]),
  ];
  return {
    files: [`${root}/**/*.{ts,tsx}`],
    ignores: [TESTS],
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  };
});

export default defineConfig(
  { ignores: ['dist', 'build', '.nx', '.wakeline'] },
  typescript.configs.recommendedTypeChecked,
  {
    // Two programs cover all source. With one for each project, the libraries' types would be worked out many times.
    languageOptions: {
      parserOptions: {
        project: ['tsconfig.json', 'apps/dashboard/tsconfig.json'],
        tsconfigRootDir: import.meta.dirname,
      },
    },
    plugins: { wakeline: { rules: { 'no-import-cycles': noImportCycles } } },
    rules: {
      'wakeline/no-import-cycles': 'error',
      eqeqeq: 'error',
      '@typescript-eslint/no-unused-vars': ['error', { argsIgnorePattern: '^_', ignoreRestSiblings: true }],
    },
  },
  {
    files: ['**/*.{ts,tsx}'],
    ignores: [TESTS],
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      'no-restricted-syntax': ['error', PAIRED_ASSIGNMENT],
      ...PLAIN_STATEMENTS,
    },
  },
  // The peers' packages are installed, and their types checked, only when they are run.
  { files: [TESTS, '**/*.{cjs,mjs}', 'bench/peers/*.ts'], extends: [typescript.configs.disableTypeChecked] },
  // The memory stores wait for nothing, but must reject and never throw, as the stores on JetStream do.
  { files: ['libs/log/src/memory/*.ts'], rules: { '@typescript-eslint/require-await': 'off' } },
  { files: ['**/*.cjs'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  {
    files: ['libs/domain/**/*.ts'],
    ignores: [TESTS],
    rules: {
      'no-restricted-properties': [
        'error',
        { object: 'Date', property: 'now', message: 'Time arrives as an argument.' },
        { object: 'Math', property: 'random', message: 'A decision is the same on every replay.' },
      ],
    },
  },
  {
    files: ['{apps,libs}/**/*.{ts,tsx}'],
    ignores: ['libs/log/**', TESTS],
    rules: { 'no-restricted-syntax': ['error', PAIRED_ASSIGNMENT, ...JETSTREAM_SYNTAX] },
  },
  boundaries,
);
