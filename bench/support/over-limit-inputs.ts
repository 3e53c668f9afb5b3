// The inputs of `npm run bench:limits`. Each is past one of Wakeline's limits, and is as large as its channel (a NATS
// message, an HTTP body or a file) allows.
const MIB = 2 ** 20;

export interface OverLimitInput {
  description: string;
  build: () => string;
  /** What the refusal's message must match. */
  refusal: RegExp;
}

/** An input that is sent as a command's body. */
export interface OverLimitBody extends OverLimitInput {
  command: [kind: string, verb: string];
}

function repeatToSize(bytes: number, piece: string): string {
  return piece.repeat(Math.floor(bytes / Buffer.byteLength(piece)));
}

function joinGenerated(count: number, item: (index: number) => string, separator = ','): string {
  return Array.from({ length: count }, (_, index) => item(index)).join(separator);
}

const jsonFields = (count: number, value: string): string => joinGenerated(count, (index) => `"k${index}":${value}`);
const jsonItems = (count: number, item: string): string => joinGenerated(count, () => item);
const registerBody = (fields: string): string => `{"name":"a","version":"1",${fields}}`;
const publishBody = (fields: string): string => `{"definition":{"id":"x","goal":"g",${fields}}}`;
const importBody = (message: string): string => `{"fingerprint":"f","total":1000,"messages":[${message}]}`;

const REGISTER: OverLimitBody['command'] = ['agent', 'register'];
const PUBLISH: OverLimitBody['command'] = ['blueprint', 'publish'];
const SEND: OverLimitBody['command'] = ['conversation', 'send'];
const IMPORT: OverLimitBody['command'] = ['conversation', 'import'];

const TOO_DEEP = /at most \d+ levels deep/;
const TOO_MANY_VALUES = /at most [\d,]+ values/;
const TOO_MANY_TOKENS = /at most [\d,]+ tokens/;
const NEAR_BODY_LIMIT = 16 * MIB - 1024;

/** These fit a NATS message, and have just few enough values to be parsed and checked. */
export const NATS_BODIES: OverLimitBody[] = [
  { description: '512 KiB of [', command: REGISTER, build: () => '['.repeat(MIB / 2), refusal: TOO_DEEP },
  {
    description: '170,000 empty lists',
    command: REGISTER,
    build: () => `[${jsonItems(170_000, '[]')}]`,
    refusal: TOO_MANY_VALUES,
  },
  {
    description: '45,000 labels',
    command: REGISTER,
    build: () => registerBody(`"labels":{${jsonFields(45_000, '0')}}`),
    refusal: /64 entries/,
  },
  {
    description: '45,000 unknown fields',
    command: REGISTER,
    build: () => registerBody(jsonFields(45_000, '0')),
    refusal: /unknown field/,
  },
  {
    description: '45,000 images that are none',
    command: IMPORT,
    build: () => importBody(jsonItems(1000, `{"role":"user","text":"","images":[${jsonItems(45, '0')}]}`)),
    refusal: /must be a string/,
  },
  {
    description: '700 steps with 64 bad needs each',
    command: PUBLISH,
    build: () => publishBody(`"steps":[${jsonItems(700, `{"id":"a","skill":"s","needs":[${jsonItems(64, '""')}]}`)}]`),
    refusal: /needs.0 must be/,
  },
  {
    description: '80,000 broken references',
    command: PUBLISH,
    build: () => publishBody(`"steps":[{"id":"a","skill":"s","input":"${'${{'.repeat(80_000)}"}]`),
    refusal: /is no reference/,
  },
];

export const HTTP_BODIES: OverLimitBody[] = [
  { description: '16 MiB of [', command: REGISTER, build: () => '['.repeat(NEAR_BODY_LIMIT), refusal: TOO_DEEP },
  {
    description: '8 MiB of [, all closed',
    command: SEND,
    build: () => '['.repeat(NEAR_BODY_LIMIT / 2) + ']'.repeat(NEAR_BODY_LIMIT / 2),
    refusal: TOO_DEEP,
  },
  {
    description: '16 MiB of {"a":',
    command: PUBLISH,
    build: () => repeatToSize(NEAR_BODY_LIMIT, '{"a":'),
    refusal: TOO_DEEP,
  },
  {
    description: '5 million empty objects',
    command: SEND,
    build: () => `[${repeatToSize(NEAR_BODY_LIMIT, '{},')}0]`,
    refusal: TOO_MANY_VALUES,
  },
  {
    description: '500,000 labels',
    command: REGISTER,
    build: () => registerBody(`"labels":{${jsonFields(500_000, '"v"')}}`),
    refusal: TOO_MANY_VALUES,
  },
  {
    description: '49,000 long labels',
    command: REGISTER,
    build: () => registerBody(`"labels":{${jsonFields(49_000, `"${'v'.repeat(300)}"`)}}`),
    refusal: /at most|limit is/,
  },
  {
    description: '49,000 long unknown fields',
    command: SEND,
    build: () => `{${jsonFields(49_000, `"${'v'.repeat(300)}"`)}}`,
    refusal: /unknown field/,
  },
  {
    description: 'a name of 16 MiB',
    command: REGISTER,
    build: () => `{"name":"€${'x'.repeat(NEAR_BODY_LIMIT)}"}`,
    refusal: /at most|limit is/,
  },
  {
    description: 'a branch of 16 MiB',
    command: ['board', 'create'],
    build: () => `{"base":"${repeatToSize(NEAR_BODY_LIMIT, 'é/')}"}`,
    refusal: /at most|limit is/,
  },
  {
    description: 'a context of 16 MiB',
    command: ['run', 'start'],
    build: () => `{"blueprint":"b","context":{"a":"€${'x'.repeat(NEAR_BODY_LIMIT)}"}}`,
    refusal: /at most|limit is/,
  },
  {
    description: 'a 16 MiB image of spaced letters',
    command: SEND,
    build: () => `{"text":"a","images":["iVBORw0KGg${repeatToSize(NEAR_BODY_LIMIT, 'a ')}!"]}`,
    refusal: /must be a PNG/,
  },
  {
    description: '8 million escapes, and 17 images',
    command: SEND,
    build: () => `{"text":"${repeatToSize(NEAR_BODY_LIMIT, '\\n')}","images":[${jsonItems(17, '""')}]}`,
    refusal: /16 entries/,
  },
  {
    description: 'a path of 16 MiB',
    command: SEND,
    build: () => `{"text":"a","files":[{"content":"","path":"€${'x'.repeat(NEAR_BODY_LIMIT)}"}]}`,
    refusal: /path must be at most/,
  },
  {
    description: 'a tool call of 16 MiB',
    command: ['conversation', 'finish'],
    build: () => `{"lease":"l","outcome":"completed","calls":[{"tool":"t","input":"${'x'.repeat(NEAR_BODY_LIMIT)}"}]}`,
    refusal: /calls.* must be at most/,
  },
  { description: 'a body of 17 MiB', command: SEND, build: () => ' '.repeat(17 * MIB), refusal: /at most 16 MiB/ },
];

const NEAR_FILE_LIMIT = MIB - 1024;
const BLUEPRINT_HEAD = 'id: b\ngoal: g\n';
/** A YAML bomb: twelve levels of anchors, each of which `expand` builds from aliases of the level before. */
const nestedAliases = (expand: (alias: string) => string): string =>
  `x-0: &a0 { k: [] }\n${joinGenerated(12, (level) => `x-${level + 1}: &a${level + 1} ${expand(`*a${level}`)}\n`, '')}`;

export const YAML_FILES: OverLimitInput[] = [
  { description: '400,000 brackets', build: () => `${BLUEPRINT_HEAD}x-a: ${'['.repeat(400_000)}`, refusal: TOO_DEEP },
  {
    description: '500,000 nested dashes',
    build: () => `x-a:\n${repeatToSize(NEAR_FILE_LIMIT, '- ')}`,
    refusal: TOO_DEEP,
  },
  {
    description: '500,000 zeros',
    build: () => `${BLUEPRINT_HEAD}x-a: [${repeatToSize(NEAR_FILE_LIMIT, '0,')}]`,
    refusal: TOO_MANY_TOKENS,
  },
  {
    description: '90,000 keys',
    build: () => joinGenerated(90_000, (index) => `k${index}: 0\n`, ''),
    refusal: TOO_MANY_TOKENS,
  },
  {
    description: 'a text of a million lines',
    build: () => `x-a: |\n a${'\n'.repeat(NEAR_FILE_LIMIT)} a`,
    refusal: TOO_MANY_TOKENS,
  },
  { description: '250,000 documents', build: () => repeatToSize(NEAR_FILE_LIMIT, '---\n'), refusal: TOO_MANY_TOKENS },
  { description: '99,000 stray commas', build: () => `x-a: [${','.repeat(99_000)}]`, refusal: /Unexpected/ },
  { description: '99,000 stray brackets', build: () => `x-a: ${']'.repeat(99_000)}`, refusal: /Unexpected/ },
  {
    description: '49,000 steps',
    build: () => `${BLUEPRINT_HEAD}steps: [${jsonItems(49_000, '0')}]`,
    refusal: /2000 entries|unknown field/,
  },
  {
    description: 'aliases of aliases',
    build: () => nestedAliases((alias) => `[${jsonItems(9, alias)}]`),
    refusal: /aliases make it/,
  },
  {
    description: 'merges of merges',
    build: () => nestedAliases((alias) => `{ ${joinGenerated(9, (key) => `k${key}: { <<: ${alias} }`)} }`),
    refusal: /aliases make it/,
  },
  {
    description: '2,000 aliases of 900 lists',
    build: () =>
      `${BLUEPRINT_HEAD}x-a: &a [${jsonItems(900, '[]')}]\nsteps: [${jsonItems(2000, '{ id: a, skill: s, input: *a }')}]`,
    refusal: /aliases make it/,
  },
  { description: 'a file of 20 MiB', build: () => '#'.repeat(20 * MIB), refusal: /at most 1 MiB/ },
];

export const JSON_FILES: OverLimitInput[] = [
  { description: '400,000 brackets', build: () => '['.repeat(400_000), refusal: TOO_DEEP },
  {
    description: '300,000 empty objects',
    build: () => `[${repeatToSize(NEAR_FILE_LIMIT, '{},')}0]`,
    refusal: TOO_MANY_TOKENS,
  },
  {
    description: 'a goal of 500,000 escapes',
    build: () => `{"id":"b","goal":"${repeatToSize(NEAR_FILE_LIMIT, '\\n')}"}`,
    refusal: /goal must be at most/,
  },
];

export const TOOLS_FILES: OverLimitInput[] = [
  { description: '400,000 brackets', build: () => `mcp: ${'['.repeat(400_000)}`, refusal: TOO_DEEP },
  {
    description: '24,000 servers',
    build: () => `mcp: {${joinGenerated(24_000, (index) => `_${index}: 0`)}}`,
    refusal: /256 entries/,
  },
  {
    description: 'aliases of aliases',
    build: () => nestedAliases((alias) => `[${jsonItems(9, alias)}]`),
    refusal: /aliases make it/,
  },
];

export const SKILLS_FILES: OverLimitInput[] = [
  {
    description: '340,000 broken references',
    build: () => `skills: { a: { prompt: '${repeatToSize(NEAR_FILE_LIMIT, '${{')}' } }`,
    refusal: /is no reference/,
  },
];

const importFile = (fields: string): string => `[{"id":"a","messages":[{"role":"user",${fields}}]}]`;

export const IMPORT_FILES: OverLimitInput[] = [
  { description: '16 MiB of [', build: () => '['.repeat(NEAR_BODY_LIMIT), refusal: TOO_DEEP },
  { description: '16 MiB of [{"a":', build: () => repeatToSize(NEAR_BODY_LIMIT, '[{"a":'), refusal: TOO_DEEP },
  {
    description: '8 million zeros for records',
    build: () => `[${repeatToSize(NEAR_BODY_LIMIT, '0,')}0]`,
    refusal: /in a row/,
  },
  { description: '5 million empty records', build: () => repeatToSize(NEAR_BODY_LIMIT, '{}\n'), refusal: /in a row/ },
  {
    description: 'a record with a million fields',
    build: () => `{${jsonFields(1_000_000, '0')}}`,
    refusal: TOO_MANY_VALUES,
  },
  {
    description: 'a message with 5 million values',
    build: () => importFile(`"text":"a","more":[${repeatToSize(NEAR_BODY_LIMIT, '{},')}0]`),
    refusal: TOO_MANY_VALUES,
  },
  {
    description: 'a message with 2 million objects',
    build: () => importFile(`"text":"a","more":[${repeatToSize(NEAR_BODY_LIMIT, '{"a":0},')}0]`),
    refusal: TOO_MANY_VALUES,
  },
  {
    description: 'a message of 20 MiB',
    build: () => importFile(`"text":"${'x'.repeat(20 * MIB)}"`),
    refusal: /at most 16 MiB/,
  },
];
