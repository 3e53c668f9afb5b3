import type { HttpTarget, ProgramTarget, ServerTarget } from './target.js';
import type { VariableExpander } from './variable-expander.js';

/** The end of a name that holds a secret. A "pat" is a personal access token. */
const SECRET_NAME = /(key|token|secret|pass(word|wd)?|(^|[_-])pat|auth|authorization|credentials?|cookie)$/i;
/** A run of 16 characters that mixes letters and digits, or a UUID. */
const RANDOM_LOOKING = /(?=[a-z]{0,32}\d)(?=\d{0,32}[a-z])[a-z\d]{16}|[a-f\d]{8}(-[a-f\d]{4}){3}-[a-f\d]{12}/i;
const SPACE_OR_SLASH = /[\s/\\]/;
const AUTH_SCHEME = /^(bearer|basic|token|api-?key) +/i;
/** A bearer token anywhere in a value, since some servers take their headers as JSON in one variable. */
const BEARER_TOKEN = /\bBearer +([^\s"']+)/g;
/** An argument of the form `name=value` or `Name: value`. A URL's `scheme://` does not count. */
const NAMED_ARGUMENT = /^([\w-]+)(?:=|:(?!\/\/))(.*)$/s;
const FLAG = /^-[\w-]+$/;
/** Shorter values are switches such as "true", which must not be redacted from results. */
const MIN_SECRET_CHARS = 6;

/** A variable, header, argument or part of a URL. The name is '' if the value has none. */
type NamedValue = [name: string, value: string];

/**
 * Finds the secret values in an MCP server's configuration, so that they can be redacted from results and errors.
 *
 * Other applications' files don't mark their secrets, and redacting every value would cut folders and plain words out
 * of results. So a value counts as a secret if its name says so, or if it looks like a token.
 */
export function findSecrets(target: ServerTarget, variables: VariableExpander): string[] {
  const targetValues = 'url' in target ? valuesOfHttpTarget(target) : valuesOfProgramTarget(target);
  const values = [...variables.used, ...targetValues];
  const valuesInUrls = values.flatMap(([, value]) => valuesOfUrl(value));

  const secrets = new Set<string>();
  for (const [name, value] of [...values, ...valuesInUrls]) {
    const isSecret = SECRET_NAME.test(name) || variables.secretNames.has(name) || looksLikeToken(value);
    if (isSecret) secrets.add(value.trim().replace(AUTH_SCHEME, ''));
    for (const [, token = ''] of value.matchAll(BEARER_TOKEN)) secrets.add(token);
  }
  return [...secrets].filter(({ length }) => length >= MIN_SECRET_CHARS);
}

function looksLikeToken(value: string): boolean {
  return !SPACE_OR_SLASH.test(value.trim()) && RANDOM_LOOKING.test(value);
}

function valuesOfHttpTarget({ headers, url }: HttpTarget): NamedValue[] {
  return [...Object.entries(headers), ...valuesOfUrl(url)];
}

function valuesOfProgramTarget({ command, env }: ProgramTarget): NamedValue[] {
  const variables = Object.entries(env).map(([name, value = '']): NamedValue => [name, value]);
  const args = command.slice(1).map((argument, at) => {
    const previousWord = command[at] ?? '';
    return valueOfArgument(argument, previousWord);
  });
  return [...variables, ...args];
}

/** Finds an argument's name, in the forms `name=value`, `Name: value` and `--name value`. */
function valueOfArgument(argument: string, previousWord: string): NamedValue {
  const [, name, value = ''] = NAMED_ARGUMENT.exec(argument) ?? [];
  if (name) return [name, value];

  const isValueOfFlag = FLAG.test(previousWord) && !argument.startsWith('--');
  return [isValueOfFlag ? previousWord : '', argument];
}

/** The password, the path's segments and the query's parameters, if the text is a URL. */
function valuesOfUrl(text: string): NamedValue[] {
  const url = text.includes('://') ? URL.parse(text) : null;
  if (!url) return [];

  const segments = url.pathname.split('/').map((segment): NamedValue => ['', segment]);
  return [['password', url.password], ...segments, ...url.searchParams];
}
