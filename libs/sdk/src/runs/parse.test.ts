import { readdirSync, readFileSync } from 'node:fs';
import { awkwardText } from '@testing/arbitraries';
import { Blueprint, blueprintSchema, orderSteps, splitPrograms } from '@wakeline/domain';
import { Ajv } from 'ajv';
import fc from 'fast-check';
import { parse } from 'yaml';
import { toYaml } from './files.js';
import { parseBlueprint, readBlueprint } from './parse.js';

const CLEAN = `id: changelog
goal: List what changed lately
skills:
  commits: { command: [git, log, --oneline, -20] }
steps:
  - { id: read, skill: commits, retries: 2 }
`;
const READ = {
  id: 'changelog',
  goal: 'List what changed lately',
  skills: { commits: { command: ['git', 'log', '--oneline', '-20'] } },
  steps: [{ id: 'read', skill: 'commits', retries: 2 }],
};
const HEAD = 'id: b\ngoal: g\n';
const faultOf = (source) =>
  parseBlueprint(source, 'b.yaml').then(JSON.stringify, ({ code, message }) => `${code} ${message}`);

it.each(
  Object.entries({
    clean: CLEAN,
    'a byte order mark and CRLF': Buffer.from(`\ufeff${CLEAN.replaceAll('\n', '\r\n')}`),
    'UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${CLEAN}`, 'utf16le').swap16(),
    'CR alone': CLEAN.replaceAll('\n', '\r'),
    'comments and document markers': `# mine\n%YAML 1.1\n---\n${CLEAN.replaceAll('\n', ' # note\n')}...\n`,
    'an empty last document': `${CLEAN}---\n`,
    'fields with no value': `${CLEAN}context:\nremember:\ndescription: null\n`,
    'anchors and merges': `x-base: &base { skill: commits, retries: 9 }\nx-git: &git git\n${CLEAN.replace('[git', '[*git').replace('skill: commits,', '<<: *base,')}`,
    'JSON with tabs and a schema': JSON.stringify({ $schema: 'x', ...READ }, null, '\t'),
  }),
)('reads a blueprint with %s', async (_, source) => expect(await parseBlueprint(source)).toEqual(READ));

it('reads JSON with comments', async () => {
  const source = `// mine\n${JSON.stringify({ ...READ, description: 'a // b /* c */' }, null, 2).replace(',', ', /* a\nnote */')}`;
  expect(await parseBlueprint(source, 'b.json')).toEqual({ ...READ, description: 'a // b /* c */' });
});

it('takes text as it was typed, and keeps the types of an input', async () => {
  const source = `${HEAD}skills: {s: {command: [x, 1.10, 0755, true, 1e3, null], env: {N: 010}}}
steps: [{id: 1, skill: s, input: [1.10, true, no, 12345678901234567890]}]`;
  expect(await parseBlueprint(source)).toMatchObject({
    skills: { s: { command: ['x', '1.10', '0755', 'true', '1e3', 'null'], env: { N: '010' } } },
    steps: [{ id: '1', input: [1.1, true, 'no', '12345678901234567890'] }],
  });
});

it('lets a thousand steps share one anchor', async () => {
  const steps = Array.from({ length: 1000 }, (_, at) => `  - { <<: *d, id: s${at} }\n`).join('');
  expect((await parseBlueprint(`${HEAD}x-d: &d { skill: s, retries: 1 }\nsteps:\n${steps}`)).steps).toHaveLength(1000);
});

const STEP = `${HEAD}steps:\n  - id: a\n    skill: s\n`;
const bomb = (each) =>
  `${STEP}x-0: &a0 { k: lol }\n${Array.from({ length: 12 }, (_, at) => `x-${at + 1}: &a${at + 1} ${each(`*a${at}`)}\n`).join('')}`;

it.each([
  ['', 'b.yaml:1: It is empty'],
  ['- a', 'b.yaml:1: The file must be an object'],
  [`${STEP}    retries: many`, 'b.yaml:6: steps.0.retries must be a'],
  [`${STEP}    retry: 2`, 'b.yaml:6: steps.0 has the unknown field "retry"'],
  [`${STEP}  - id: b`, 'b.yaml:6: steps.1.skill is required'],
  [`${STEP}  - { id: a, skill: s }`, 'b.yaml:6: steps.1.id is "a", as an earlier'],
  [`${STEP}    skill: t`, 'b.yaml:6: The key "skill" is also on line 5'],
  [`${STEP}\tretries: 1`, 'b.yaml:6: Tabs are not allowed'],
  [
    `${STEP}    input: \${{ steps.z.output }}`,
    'b.yaml:6: steps.0.input has "${{ steps.z.output }}", which names no step',
  ],
  [`${STEP}    input: \${{ env.HOME }}`, 'must begin with one of context'],
  [`${STEP}    input: \${{ goal`, 'is no reference'],
  [`${STEP}    input: {{ goal }}`, 'b.yaml:6: A key must be plain text'],
  [`${STEP}skills:\n  s:\n    command: git log`, 'b.yaml:8: skills.s.command must be a list'],
  [`${STEP}skills:\n  s: { command: ['\${{ input }}'] }`, "must begin with a program's name"],
  [`${STEP}---\n${STEP}`, 'b.yaml:6: A second document'],
  [HEAD, 'steps is required, unless there are skills'],
  [Buffer.from(`${STEP}description: caf\xe9 au lait`, 'latin1'), 'b.yaml:6: It is not in UTF-8'],
  [`${STEP}    needs: [a]`, 'b.yaml:4: steps.0 is in a cycle, where each needs the next: a → a'],
  [`${STEP}    needs: [b]\n  - { id: b, skill: t }\nskills:\n  t:\n    prompt: \${{ steps.a.output }}`, 'a → b → a'],
  [bomb((alias) => `[${Array(9).fill(alias)}]`), 'aliases make it larger'],
  [bomb((alias) => `{ ${[...'abcdefghi'].map((key) => `${key}: { <<: ${alias} }`)} }`), 'aliases make it larger'],
  [`${STEP}    input: &loop [*loop]`, 'b.yaml:6: The alias "*loop" is inside its own anchor'],
  [`${STEP}    input: ${'['.repeat(40)}${']'.repeat(40)}`, 'must nest at most'],
  [`${STEP}    input: { __proto__: { a: 1 } }`, '"__proto__" is reserved'],
  [`${STEP}description: ${'x'.repeat(2 ** 20)}`, 'too_large b.yaml must be at most 1 MiB'],
])('refuses a bad or hostile file, with its line and field: %#', async (source, fault) =>
  expect(await faultOf(source)).toContain(fault),
);

it('refuses a cycle of 2,000 steps, and brackets without end, in a short message', async () => {
  const ring = Array.from({ length: 2000 }, (_, at) => `  - { id: s${at}, skill: s, needs: [s${(at + 1) % 2000}] }\n`);
  expect(await faultOf(`${HEAD}steps:\n${ring.join('')}`)).toMatch(/^validation b.yaml:4: .{0,200}… → s0$/);
  expect(await faultOf(`${HEAD}x-a: ${'['.repeat(100_000)}`)).toMatch(/^validation b.yaml:\d+: .{0,200}$/);
});

it.each([
  ['400,000 brackets', `x-a: ${'['.repeat(400_000)}`, 'b.yaml:3: It must nest at most 31 levels deep'],
  ['400,000 dashes', `x-a:\n${'- '.repeat(400_000)}`, 'b.yaml:4: It must nest at most 31 levels deep'],
  ['60,000 values', `x-a: [${'0,'.repeat(60_000)}]`, 'b.yaml:3: It must have at most 100,000 tokens'],
  ['200,000 lines of text', `x-a: |\n${' a\n'.repeat(200_000)}`, 'It must have at most 100,000 tokens'],
  ['aliases of small values', `x-a: &a [${'0,'.repeat(999)}]\nx-b: [${'*a,'.repeat(99)}]`, 'than 50,000 values'],
])('names the limit that %s are past', async (_, text, fault) => expect(await faultOf(HEAD + text)).toContain(fault));

it('reads the most steps and the deepest input that a blueprint may have, as YAML and as JSON', async () => {
  const step = (index) => ({ id: `s${index}`, skill: 's', retries: 2, timeoutMs: 5, input: { city: 'Oslo', day: 1 } });
  const steps = Array.from({ length: 2000 }, (_, index) => step(index));
  steps[0].input = JSON.parse(`${'['.repeat(27)}0${']'.repeat(27)}`);
  const blueprint = { id: 'b', goal: 'g', steps };
  for (const text of [toYaml(blueprint), JSON.stringify(blueprint, null, 2)])
    expect(await parseBlueprint(text)).toEqual(blueprint);
});

it('orders steps as they are written, but each after those that it needs', () => {
  const steps = [{ id: 'a', input: '${{ steps.c.output }}' }, { id: 'b' }, { id: 'c', needs: ['d'] }, { id: 'd' }];
  expect(orderSteps(steps, () => undefined).ordered.map(({ step }) => step.id)).toEqual(['d', 'c', 'a', 'b']);
});

it('keeps command lines out of what may be published', async () => {
  const { shared, programs } = splitPrograms(await parseBlueprint(CLEAN));
  expect([Blueprint.parse(shared).skills, programs.commits.command]).toEqual([
    { commits: {} },
    READ.skills.commits.command,
  ]);
  expect(Blueprint.safeParse(READ).error.message).toMatch("can't be published");
});

it('publishes its JSON Schema, which takes the examples and refuses a wrong field', async () => {
  const schema = JSON.parse(readFileSync('docs/blueprint.schema.json', 'utf8'));
  expect(schema).toEqual(blueprintSchema());
  const valid = new Ajv({ allowUnionTypes: true }).compile(schema);
  const examples = readdirSync('examples/runs')
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => `examples/runs/${name}`);
  for (const path of examples) expect(parse(readFileSync(path, 'utf8'))).toEqual(await readBlueprint(path));
  const texts = [CLEAN, ...examples.map((path) => readFileSync(path, 'utf8')), `${STEP}    retry: 2`];
  expect(texts.map((text) => valid(parse(text)))).toEqual([true, true, true, false]);
});

it('writes any text as YAML that reads back the same, in versions 1.1 and 1.2', () => {
  const pieces = fc.constantFrom(
    '\n',
    ' ',
    '\t',
    '\r',
    '#',
    ': ',
    '- ',
    '---',
    'no',
    '~',
    '\u0085',
    '\u2028',
    '1',
    '<<',
    '=',
    '%',
    'a',
  );
  const text = fc.oneof(awkwardText(60), fc.string({ unit: pieces, maxLength: 8 }));
  const property = fc.property(text, text, (key, value) => {
    const data = { list: [{ output: value, [key]: value }] };
    for (const version of ['1.1', '1.2']) expect(parse(toYaml(data), { version })).toEqual(data);
  });
  fc.assert(property, { numRuns: 2000 });
});
