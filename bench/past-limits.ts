// Inputs that are past a limit, each as large as its way in lets it be, with what its refusal must say.
const MIB = 2 ** 20;

export interface PastLimit {
  what: string;
  make: () => string;
  says: RegExp;
}

/** A command's body. `to` is its kind and its verb. */
export interface Body extends PastLimit {
  to: [kind: string, verb: string];
}

function repeatedTo(bytes: number, piece: string): string {
  return piece.repeat(Math.floor(bytes / Buffer.byteLength(piece)));
}

function joined(count: number, item: (index: number) => string, separator = ','): string {
  return Array.from({ length: count }, (_, index) => item(index)).join(separator);
}

const keys = (count: number, value: string): string => joined(count, (index) => `"k${index}":${value}`);
const items = (count: number, item: string): string => joined(count, () => item);
const register = (fields: string): string => `{"name":"a","version":"1",${fields}}`;
const publish = (fields: string): string => `{"definition":{"id":"x","goal":"g",${fields}}}`;
const imported = (message: string): string => `{"fingerprint":"f","total":1000,"messages":[${message}]}`;

const REGISTER: Body['to'] = ['agent', 'register'];
const PUBLISH: Body['to'] = ['blueprint', 'publish'];
const SEND: Body['to'] = ['conversation', 'send'];
const IMPORT: Body['to'] = ['conversation', 'import'];

const TOO_DEEP = /at most \d+ levels deep/;
const TOO_MANY_VALUES = /at most [\d,]+ values/;
const TOO_MANY_TOKENS = /at most [\d,]+ tokens/;
const FULL = 16 * MIB - 1024;

/** These fit a NATS message, and have just few enough values to be parsed and checked. */
export const NATS_BODIES: Body[] = [
  { what: '512 KiB of [', to: REGISTER, make: () => '['.repeat(MIB / 2), says: TOO_DEEP },
  { what: '170,000 empty lists', to: REGISTER, make: () => `[${items(170_000, '[]')}]`, says: TOO_MANY_VALUES },
  { what: '45,000 labels', to: REGISTER, make: () => register(`"labels":{${keys(45_000, '0')}}`), says: /64 entries/ },
  { what: '45,000 unknown fields', to: REGISTER, make: () => register(keys(45_000, '0')), says: /unknown field/ },
  {
    what: '45,000 images that are none',
    to: IMPORT,
    make: () => imported(items(1000, `{"role":"user","text":"","images":[${items(45, '0')}]}`)),
    says: /must be a string/,
  },
  {
    what: '700 steps with 64 bad needs each',
    to: PUBLISH,
    make: () => publish(`"steps":[${items(700, `{"id":"a","skill":"s","needs":[${items(64, '""')}]}`)}]`),
    says: /needs.0 must be/,
  },
  {
    what: '80,000 broken references',
    to: PUBLISH,
    make: () => publish(`"steps":[{"id":"a","skill":"s","input":"${'${{'.repeat(80_000)}"}]`),
    says: /is no reference/,
  },
];

export const HTTP_BODIES: Body[] = [
  { what: '16 MiB of [', to: REGISTER, make: () => '['.repeat(FULL), says: TOO_DEEP },
  { what: '8 MiB of [, all closed', to: SEND, make: () => '['.repeat(FULL / 2) + ']'.repeat(FULL / 2), says: TOO_DEEP },
  { what: '16 MiB of {"a":', to: PUBLISH, make: () => repeatedTo(FULL, '{"a":'), says: TOO_DEEP },
  { what: '5 million empty objects', to: SEND, make: () => `[${repeatedTo(FULL, '{},')}0]`, says: TOO_MANY_VALUES },
  {
    what: '500,000 labels',
    to: REGISTER,
    make: () => register(`"labels":{${keys(500_000, '"v"')}}`),
    says: TOO_MANY_VALUES,
  },
  {
    what: '49,000 long labels',
    to: REGISTER,
    make: () => register(`"labels":{${keys(49_000, `"${'v'.repeat(300)}"`)}}`),
    says: /at most|limit is/,
  },
  {
    what: '49,000 long unknown fields',
    to: SEND,
    make: () => `{${keys(49_000, `"${'v'.repeat(300)}"`)}}`,
    says: /unknown field/,
  },
  { what: 'a name of 16 MiB', to: REGISTER, make: () => `{"name":"€${'x'.repeat(FULL)}"}`, says: /at most|limit is/ },
  {
    what: 'a branch of 16 MiB',
    to: ['board', 'create'],
    make: () => `{"base":"${repeatedTo(FULL, 'é/')}"}`,
    says: /at most|limit is/,
  },
  {
    what: 'a context of 16 MiB',
    to: ['run', 'start'],
    make: () => `{"blueprint":"b","context":{"a":"€${'x'.repeat(FULL)}"}}`,
    says: /at most|limit is/,
  },
  {
    what: 'a 16 MiB image of spaced letters',
    to: SEND,
    make: () => `{"text":"a","images":["iVBORw0KGg${repeatedTo(FULL, 'a ')}!"]}`,
    says: /must be a PNG/,
  },
  {
    what: '8 million escapes, and 17 images',
    to: SEND,
    make: () => `{"text":"${repeatedTo(FULL, '\\n')}","images":[${items(17, '""')}]}`,
    says: /16 entries/,
  },
  {
    what: 'a path of 16 MiB',
    to: SEND,
    make: () => `{"text":"a","files":[{"content":"","path":"€${'x'.repeat(FULL)}"}]}`,
    says: /path must be at most/,
  },
  {
    what: 'a tool call of 16 MiB',
    to: ['conversation', 'finish'],
    make: () => `{"lease":"l","outcome":"completed","calls":[{"tool":"t","input":"${'x'.repeat(FULL)}"}]}`,
    says: /calls.* must be at most/,
  },
  { what: 'a body of 17 MiB', to: SEND, make: () => ' '.repeat(17 * MIB), says: /at most 16 MiB/ },
];

const FILE = MIB - 1024;
const HEAD = 'id: b\ngoal: g\n';
const aliases = (each: (alias: string) => string): string =>
  `x-0: &a0 { k: [] }\n${joined(12, (level) => `x-${level + 1}: &a${level + 1} ${each(`*a${level}`)}\n`, '')}`;

export const YAML_FILES: PastLimit[] = [
  { what: '400,000 brackets', make: () => `${HEAD}x-a: ${'['.repeat(400_000)}`, says: TOO_DEEP },
  { what: '500,000 nested dashes', make: () => `x-a:\n${repeatedTo(FILE, '- ')}`, says: TOO_DEEP },
  { what: '500,000 zeros', make: () => `${HEAD}x-a: [${repeatedTo(FILE, '0,')}]`, says: TOO_MANY_TOKENS },
  { what: '90,000 keys', make: () => joined(90_000, (index) => `k${index}: 0\n`, ''), says: TOO_MANY_TOKENS },
  { what: 'a text of a million lines', make: () => `x-a: |\n a${'\n'.repeat(FILE)} a`, says: TOO_MANY_TOKENS },
  { what: '250,000 documents', make: () => repeatedTo(FILE, '---\n'), says: TOO_MANY_TOKENS },
  { what: '99,000 stray commas', make: () => `x-a: [${','.repeat(99_000)}]`, says: /Unexpected/ },
  { what: '99,000 stray brackets', make: () => `x-a: ${']'.repeat(99_000)}`, says: /Unexpected/ },
  { what: '49,000 steps', make: () => `${HEAD}steps: [${items(49_000, '0')}]`, says: /2000 entries|unknown field/ },
  { what: 'aliases of aliases', make: () => aliases((alias) => `[${items(9, alias)}]`), says: /aliases make it/ },
  {
    what: 'merges of merges',
    make: () => aliases((alias) => `{ ${joined(9, (key) => `k${key}: { <<: ${alias} }`)} }`),
    says: /aliases make it/,
  },
  {
    what: '2,000 aliases of 900 lists',
    make: () => `${HEAD}x-a: &a [${items(900, '[]')}]\nsteps: [${items(2000, '{ id: a, skill: s, input: *a }')}]`,
    says: /aliases make it/,
  },
  { what: 'a file of 20 MiB', make: () => '#'.repeat(20 * MIB), says: /at most 1 MiB/ },
];

export const JSON_FILES: PastLimit[] = [
  { what: '400,000 brackets', make: () => '['.repeat(400_000), says: TOO_DEEP },
  { what: '300,000 empty objects', make: () => `[${repeatedTo(FILE, '{},')}0]`, says: TOO_MANY_TOKENS },
  {
    what: 'a goal of 500,000 escapes',
    make: () => `{"id":"b","goal":"${repeatedTo(FILE, '\\n')}"}`,
    says: /goal must be at most/,
  },
];

export const TOOLS_FILES: PastLimit[] = [
  { what: '400,000 brackets', make: () => `mcp: ${'['.repeat(400_000)}`, says: TOO_DEEP },
  { what: '24,000 servers', make: () => `mcp: {${joined(24_000, (index) => `_${index}: 0`)}}`, says: /256 entries/ },
  { what: 'aliases of aliases', make: () => aliases((alias) => `[${items(9, alias)}]`), says: /aliases make it/ },
];

export const SKILLS_FILES: PastLimit[] = [
  {
    what: '340,000 broken references',
    make: () => `skills: { a: { prompt: '${repeatedTo(FILE, '${{')}' } }`,
    says: /is no reference/,
  },
];

const record = (fields: string): string => `[{"id":"a","messages":[{"role":"user",${fields}}]}]`;

export const IMPORT_FILES: PastLimit[] = [
  { what: '16 MiB of [', make: () => '['.repeat(FULL), says: TOO_DEEP },
  { what: '16 MiB of [{"a":', make: () => repeatedTo(FULL, '[{"a":'), says: TOO_DEEP },
  { what: '8 million zeros for records', make: () => `[${repeatedTo(FULL, '0,')}0]`, says: /in a row/ },
  { what: '5 million empty records', make: () => repeatedTo(FULL, '{}\n'), says: /in a row/ },
  { what: 'a record with a million fields', make: () => `{${keys(1_000_000, '0')}}`, says: TOO_MANY_VALUES },
  {
    what: 'a message with 5 million values',
    make: () => record(`"text":"a","more":[${repeatedTo(FULL, '{},')}0]`),
    says: TOO_MANY_VALUES,
  },
  {
    what: 'a message with 2 million objects',
    make: () => record(`"text":"a","more":[${repeatedTo(FULL, '{"a":0},')}0]`),
    says: TOO_MANY_VALUES,
  },
  { what: 'a message of 20 MiB', make: () => record(`"text":"${'x'.repeat(20 * MIB)}"`), says: /at most 16 MiB/ },
];
