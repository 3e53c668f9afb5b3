import { readdirSync, readFileSync } from 'node:fs';
import { Blueprint, blueprintSchema, orderSteps, splitPrograms } from '@wakeline/domain';
import { Ajv } from 'ajv';
import { parse } from 'yaml';
import { toYaml } from '../yaml/to-yaml.js';
import { parseBlueprint, readBlueprint } from './read-blueprint.js';

const PLAIN_YAML = `id: changelog
goal: List what changed lately
skills:
  commits: { command: [git, log, --oneline, -20] }
steps:
  - { id: read, skill: commits, retries: 2 }
`;
const PARSED = {
  id: 'changelog',
  goal: 'List what changed lately',
  skills: { commits: { command: ['git', 'log', '--oneline', '-20'] } },
  steps: [{ id: 'read', skill: 'commits', retries: 2 }],
};
const ID_AND_GOAL = 'id: b\ngoal: g\n';
const errorTextOf = (source) =>
  parseBlueprint(source, 'b.yaml').then(JSON.stringify, ({ code, message }) => `${code} ${message}`);

it.each(
  Object.entries({
    clean: PLAIN_YAML,
    'a byte order mark and CRLF': Buffer.from(`\ufeff${PLAIN_YAML.replaceAll('\n', '\r\n')}`),
    'UTF-16': Buffer.from(`\ufeff${PLAIN_YAML}`, 'utf16le'),
    'big-endian UTF-16': Buffer.from(`\ufeff${PLAIN_YAML}`, 'utf16le').swap16(),
    'CR alone': PLAIN_YAML.replaceAll('\n', '\r'),
    'comments and document markers': `# mine\n%YAML 1.1\n---\n${PLAIN_YAML.replaceAll('\n', ' # note\n')}...\n`,
    'an empty last document': `${PLAIN_YAML}---\n`,
    'fields with no value': `${PLAIN_YAML}context:\nremember:\ndescription: null\n`,
    'anchors and merges': `x-base: &base { skill: commits, retries: 9 }\nx-git: &git git\n${PLAIN_YAML.replace('[git', '[*git').replace('skill: commits,', '<<: *base,')}`,
    'JSON with tabs and a schema': JSON.stringify({ $schema: 'x', ...PARSED }, null, '\t'),
  }),
)('reads a blueprint with %s', async (_, source) => expect(await parseBlueprint(source)).toEqual(PARSED));

it('reads JSON with comments', async () => {
  const source = `// mine\n${JSON.stringify({ ...PARSED, description: 'a // b /* c */' }, null, 2).replace(',', ', /* a\nnote */')}`;
  expect(await parseBlueprint(source, 'b.json')).toEqual({ ...PARSED, description: 'a // b /* c */' });
});

it("keeps a scalar as it was typed where text belongs, and keeps its type in a step's input", async () => {
  const source = `${ID_AND_GOAL}skills: {s: {command: [x, 1.10, 0755, true, 1e3, null], env: {N: 010}}}
steps: [{id: 1, skill: s, input: [1.10, true, no, 12345678901234567890]}]`;
  expect(await parseBlueprint(source)).toMatchObject({
    skills: { s: { command: ['x', '1.10', '0755', 'true', '1e3', 'null'], env: { N: '010' } } },
    steps: [{ id: '1', input: [1.1, true, 'no', '12345678901234567890'] }],
  });
});

it('lets a thousand steps share one anchor', async () => {
  const steps = Array.from({ length: 1000 }, (_, index) => `  - { <<: *d, id: s${index} }\n`).join('');
  expect((await parseBlueprint(`${ID_AND_GOAL}x-d: &d { skill: s, retries: 1 }\nsteps:\n${steps}`)).steps).toHaveLength(
    1000,
  );
});

const WITH_ONE_STEP = `${ID_AND_GOAL}steps:\n  - id: a\n    skill: s\n`;
const aliasBomb = (repeatAlias) =>
  `${WITH_ONE_STEP}x-0: &a0 { k: lol }\n${Array.from({ length: 12 }, (_, index) => `x-${index + 1}: &a${index + 1} ${repeatAlias(`*a${index}`)}\n`).join('')}`;

it.each([
  ['', 'b.yaml:1: It is empty'],
  ['- a', 'b.yaml:1: The file must be an object'],
  [`${WITH_ONE_STEP}    retries: many`, 'b.yaml:6: steps.0.retries must be a'],
  [`${WITH_ONE_STEP}    retry: 2`, 'b.yaml:6: steps.0 has the unknown field "retry"'],
  [`${WITH_ONE_STEP}  - id: b`, 'b.yaml:6: steps.1.skill is required'],
  [`${WITH_ONE_STEP}  - { id: a, skill: s }`, 'b.yaml:6: steps.1.id is "a", as an earlier'],
  [`${WITH_ONE_STEP}    skill: t`, 'b.yaml:6: The key "skill" is also on line 5'],
  [`${WITH_ONE_STEP}\tretries: 1`, 'b.yaml:6: Tabs are not allowed'],
  [
    `${WITH_ONE_STEP}    input: \${{ steps.z.output }}`,
    'b.yaml:6: steps.0.input has "${{ steps.z.output }}", which names no step',
  ],
  [`${WITH_ONE_STEP}    input: \${{ env.HOME }}`, 'must begin with one of context'],
  [`${WITH_ONE_STEP}    input: \${{ goal`, 'is no reference'],
  [`${WITH_ONE_STEP}    input: {{ goal }}`, 'b.yaml:6: A key must be plain text'],
  [`${WITH_ONE_STEP}skills:\n  s:\n    command: git log`, 'b.yaml:8: skills.s.command must be a list'],
  [`${WITH_ONE_STEP}skills:\n  s: { command: ['\${{ input }}'] }`, "must begin with a program's name"],
  [`${WITH_ONE_STEP}---\n${WITH_ONE_STEP}`, 'b.yaml:6: A second document'],
  [ID_AND_GOAL, 'steps is required, unless there are skills'],
  [Buffer.from(`${WITH_ONE_STEP}description: caf\xe9 au lait`, 'latin1'), 'b.yaml:6: It is not in UTF-8'],
  [`${WITH_ONE_STEP}    needs: [a]`, 'b.yaml:4: steps.0 is in a cycle, where each needs the next: a → a'],
  [
    `${WITH_ONE_STEP}    needs: [b]\n  - { id: b, skill: t }\nskills:\n  t:\n    prompt: \${{ steps.a.output }}`,
    'a → b → a',
  ],
  [aliasBomb((alias) => `[${Array(9).fill(alias)}]`), 'aliases make it larger'],
  [aliasBomb((alias) => `{ ${[...'abcdefghi'].map((key) => `${key}: { <<: ${alias} }`)} }`), 'aliases make it larger'],
  [`${WITH_ONE_STEP}    input: &loop [*loop]`, 'b.yaml:6: The alias "*loop" is inside its own anchor'],
  [`${WITH_ONE_STEP}    input: ${'['.repeat(40)}${']'.repeat(40)}`, 'must nest at most'],
  [`${WITH_ONE_STEP}    input: { __proto__: { a: 1 } }`, '"__proto__" is reserved'],
  [`${WITH_ONE_STEP}description: ${'x'.repeat(2 ** 20)}`, 'too_large b.yaml must be at most 1 MiB'],
])('refuses a bad or hostile file, and names the line and the field: case %#', async (source, expectedError) =>
  expect(await errorTextOf(source)).toContain(expectedError),
);

it('refuses a cycle of 2,000 steps, and unclosed brackets, each with a short message', async () => {
  const ring = Array.from(
    { length: 2000 },
    (_, index) => `  - { id: s${index}, skill: s, needs: [s${(index + 1) % 2000}] }\n`,
  );
  expect(await errorTextOf(`${ID_AND_GOAL}steps:\n${ring.join('')}`)).toMatch(/^validation b.yaml:4: .{0,200}… → s0$/);
  expect(await errorTextOf(`${ID_AND_GOAL}x-a: ${'['.repeat(100_000)}`)).toMatch(/^validation b.yaml:\d+: .{0,200}$/);
});

it.each([
  ['400,000 brackets', `x-a: ${'['.repeat(400_000)}`, 'b.yaml:3: It must nest at most 31 levels deep'],
  ['400,000 dashes', `x-a:\n${'- '.repeat(400_000)}`, 'b.yaml:4: It must nest at most 31 levels deep'],
  ['60,000 values', `x-a: [${'0,'.repeat(60_000)}]`, 'b.yaml:3: It must have at most 100,000 tokens'],
  ['200,000 lines of text', `x-a: |\n${' a\n'.repeat(200_000)}`, 'It must have at most 100,000 tokens'],
  ['aliases of small values', `x-a: &a [${'0,'.repeat(999)}]\nx-b: [${'*a,'.repeat(99)}]`, 'than 50,000 values'],
])('refuses a file with %s, and names the limit', async (_, text, expectedError) =>
  expect(await errorTextOf(ID_AND_GOAL + text)).toContain(expectedError),
);

it('reads the most steps and the deepest input that a blueprint may have, as YAML and as JSON', async () => {
  const step = (index) => ({ id: `s${index}`, skill: 's', retries: 2, timeoutMs: 5, input: { city: 'Oslo', day: 1 } });
  const steps = Array.from({ length: 2000 }, (_, index) => step(index));
  steps[0].input = JSON.parse(`${'['.repeat(27)}0${']'.repeat(27)}`);
  const blueprint = { id: 'b', goal: 'g', steps };
  for (const text of [toYaml(blueprint), JSON.stringify(blueprint, null, 2)]) {
    expect(await parseBlueprint(text)).toEqual(blueprint);
  }
});

it('orders steps as they are written, but puts each after the steps that it needs', () => {
  const steps = [{ id: 'a', input: '${{ steps.c.output }}' }, { id: 'b' }, { id: 'c', needs: ['d'] }, { id: 'd' }];
  expect(orderSteps(steps, () => undefined).ordered.map(({ step }) => step.id)).toEqual(['d', 'c', 'a', 'b']);
});

it('keeps command lines out of what may be published', async () => {
  const { shared, programs } = splitPrograms(await parseBlueprint(PLAIN_YAML));
  expect([Blueprint.parse(shared).skills, programs.commits.command]).toEqual([
    { commits: {} },
    PARSED.skills.commits.command,
  ]);
  expect(Blueprint.safeParse(PARSED).error.message).toMatch("can't be published");
});

it('has an up-to-date JSON Schema in the docs, which accepts the examples and refuses an unknown field', async () => {
  const schema = JSON.parse(readFileSync('docs/blueprint.schema.json', 'utf8'));
  expect(schema).toEqual(blueprintSchema());
  const isValid = new Ajv({ allowUnionTypes: true }).compile(schema);
  const examples = readdirSync('examples/runs')
    .filter((name) => name.endsWith('.yaml'))
    .map((name) => `examples/runs/${name}`);
  for (const path of examples) expect(parse(readFileSync(path, 'utf8'))).toEqual(await readBlueprint(path));
  const texts = [PLAIN_YAML, ...examples.map((path) => readFileSync(path, 'utf8')), `${WITH_ONE_STEP}    retry: 2`];
  expect(texts.map((text) => isValid(parse(text)))).toEqual([true, true, true, false]);
});
