import type { Target } from './target.js';
import type { Variables } from './variables.js';

const SECRET_NAME = /(key|token|secret|pass(word|wd)?|(^|[_-])pat|auth|authorization|credentials?|cookie)$/i;
/** One word with a long run of letters and digits in it, or a UUID. */
const TOKEN_RUN = /(?=[a-z]{0,32}\d)(?=\d{0,32}[a-z])[a-z\d]{16}|[a-f\d]{8}(-[a-f\d]{4}){3}-[a-f\d]{12}/i;
const AUTH_SCHEME = /^(bearer|basic|token|api-?key) +/i;
/** Some servers take their headers as JSON in one variable. */
const BEARER_TOKEN = /\bBearer +([^\s"']+)/g;
/** Shorter values are switches such as "true", which must not be cut out of results. */
const MIN_SECRET_CHARS = 6;

type Setting = [name: string, value: string];

/**
 * The secrets among a server's settings. Other applications' files don't mark them, and hiding every value would cut
 * folders and plain words out of results. So a value is a secret if its name says so, or if it looks like a token.
 */
export function secretsIn(target: Target, variables: Variables): string[] {
  const own = 'url' in target ? [...Object.entries(target.headers), ...partsOf(target.url)] : settingsOf(target);
  const settings = [...variables.used, ...own];
  const inUrls = settings.flatMap(([, value]) => partsOf(value));
  const secrets = [...settings, ...inUrls].flatMap(([name, value]) => {
    const isSecret = SECRET_NAME.test(name) || variables.secretNames.has(name) || looksLikeToken(value);
    const bearerTokens = [...value.matchAll(BEARER_TOKEN)].map(([, token = '']) => token);
    return isSecret ? [value.trim().replace(AUTH_SCHEME, ''), ...bearerTokens] : bearerTokens;
  });
  return [...new Set(secrets)].filter(({ length }) => length >= MIN_SECRET_CHARS);
}

function looksLikeToken(value: string): boolean {
  return !/[\s/\\]/.test(value.trim()) && TOKEN_RUN.test(value);
}

/** A program's variables, and its arguments as `--name value`, `name=value` or `Name: value`. */
function settingsOf({ command, env }: Exclude<Target, { url: string }>): Setting[] {
  const args = command.slice(1).map((word, index): Setting => {
    const [, name, value = ''] = /^([\w-]+)(?:=|:(?!\/\/))(.*)$/s.exec(word) ?? [];
    if (name) return [name, value];
    const before = command[index] ?? '';
    return [/^-[\w-]+$/.test(before) && !word.startsWith('--') ? before : '', word];
  });
  return [...Object.entries(env).map(([name, value = '']): Setting => [name, value]), ...args];
}

/** The password, the parts of the path and the query of a text that is a URL. */
function partsOf(text: string): Setting[] {
  const url = text.includes('://') ? URL.parse(text) : null;
  if (!url) return [];
  const path = url.pathname.split('/').map((part): Setting => ['', part]);
  return [['password', url.password], ...path, ...url.searchParams];
}
