import { fromText, messageOf, Switches, TTL_MS, WhenCutOff, type Field } from '@wakeline/domain';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parsePoint, parseTime } from './times.js';

/** The options that every command takes. */
export interface Shared {
  url?: string;
  token?: string;
  json?: boolean;
  retryMs?: number;
}

const SINGULAR: Record<string, string> = {
  labels: 'label',
  capabilities: 'capability',
  tags: 'tag',
  permissions: 'permission',
  attributes: 'attribute',
  personas: 'persona',
  stages: 'stage',
};

export function subcommand(parent: Command, name: string, help: string, options?: { isDefault: boolean }): Command {
  return parent
    .command(name, options)
    .description(help)
    .option(
      '--url <url>',
      'Where Wakeline is, over http:// or nats:// (default: WAKELINE_URL, or http://127.0.0.1:7420)',
    )
    .option(
      '--token <token>',
      'Who you are. Other users can see a flag, so prefer WAKELINE_TOKEN or WAKELINE_TOKEN_FILE',
    )
    .option('--json', 'Print JSON');
}

export function wholeNumber(min: number, max: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number from ${min} to ${max}.`);
  };
}

export function repeated(value: string, before: string[] = []): string[] {
  return [...before, value];
}

export function ttlOption(help: string, defaultMs: number = TTL_MS.usual): Option {
  return new Option('--ttl-ms <ms>', help).argParser(wholeNumber(TTL_MS.min, TTL_MS.max)).default(defaultMs);
}

export function takeOverOption(): Option {
  return new Option(
    '--take-over',
    'Start even though a holder on another host, which has lost its lease, may still run',
  );
}

export function whenCutOffOption(): Option {
  const help = 'Out of touch with Wakeline, let the program run, or freeze it before the lease can end';
  return new Option('--when-cut-off <policy>', help).choices(WhenCutOff.options).default('run');
}

export function retryOption(defaultMs: number): Option {
  return new Option('--retry-ms <ms>', 'How long to keep trying through an outage')
    .argParser(wholeNumber(0, 86_400_000))
    .default(defaultMs);
}

/** Gives a command one flag for each field. The function that it returns reads the input that they were given. */
export function addFields(command: Command, fields: readonly Field[]): () => Record<string, unknown> {
  for (const field of fields) command.addOption(optionFor(field));
  return () =>
    Object.fromEntries(Object.entries(command.opts()).filter(([key]) => fields.some(({ name }) => name === key)));
}

function optionFor(field: Field): Option {
  const { name, type, required, schema } = field;
  const flag = `${SINGULAR[name] ? `--${SINGULAR[name]}, ` : ''}--${name.replace(/[A-Z]/g, (upper) => `-${upper.toLowerCase()}`)}`;
  const simple = typeof schema.default === 'string' || typeof schema.default === 'number';
  const notes = [
    schema.enum?.join(', '),
    simple && `default: ${JSON.stringify(schema.default)}`,
    required && 'required',
  ];
  const help = (...more: string[]): string => {
    const note = [...notes, ...more].filter(Boolean).join('; ');
    return note ? `${field.help} (${note})` : field.help;
  };
  if (field.time) {
    const either = type === 'integer';
    return new Option(`${flag} <${either ? 'position|time' : 'time'}>`, help('as in "10 minutes ago"')).argParser(
      (text) => (either ? parsePoint(text) : parseTime(text)),
    );
  }
  if (type === 'boolean') {
    // A setting can be turned off as well as on.
    const value = schema.default === true ? ' <true|false>' : name in Switches.shape ? ' [true|false]' : '';
    const option = new Option(flag + value, help());
    return value ? option.argParser((text) => fromText(field, text)) : option;
  }
  if (type === 'object') {
    return new Option(`${flag} <key=value>`, help('repeatable', 'or JSON')).argParser((text, before?: object) => ({
      ...before,
      ...(text.startsWith('{') ? (json(text) as object) : pair(text, field)),
    }));
  }
  if (type === 'array') {
    const item = schema.items as Field['schema'] | undefined;
    const objects = item?.type === 'object';
    if (objects && !item.properties?.version)
      return new Option(`${flag} <json>`, help('repeatable')).argParser((text, before: unknown[] = []) =>
        before.concat(json(text)),
      );
    return new Option(
      `${flag} <${objects ? 'name@version' : 'value'}>`,
      help('repeatable', objects ? 'or JSON' : ''),
    ).argParser((text, before: unknown[] = []) => before.concat(objects ? versioned(text) : listed(text, item)));
  }
  return new Option(`${flag} <${type === 'integer' || type === 'number' ? 'number' : 'text'}>`, help()).argParser(
    (text) => fromText(field, text),
  );
}

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new InvalidArgumentError(`It is not valid JSON: ${messageOf(error)}`);
  }
}

function pair(text: string, field: Field): object {
  const at = text.indexOf('=');
  if (at < 0) throw new InvalidArgumentError('It must be key=value.');
  const key = text.slice(0, at);
  const { type = 'string' } = (field.schema.properties?.[key] ?? {}) as Field['schema'];
  return { [key]: fromText({ ...field, type: String(type) }, text.slice(at + 1)) };
}

/** Where an item is one of a few words, commas part them and `none` is no item. Where it may be an object, so may the text. */
function listed(text: string, item: Field['schema'] | undefined): unknown {
  if (item?.enum) return text === 'none' ? [] : text.split(',');
  return item?.anyOf?.some(({ properties }) => properties?.name) && /^[[{]/.test(text) ? json(text) : text;
}

function versioned(text: string): unknown {
  if (/^[[{]/.test(text)) return json(text);
  const at = text.lastIndexOf('@');
  if (at < 1) throw new InvalidArgumentError('It must be name@version, or JSON.');
  return { name: text.slice(0, at), version: text.slice(at + 1) };
}
