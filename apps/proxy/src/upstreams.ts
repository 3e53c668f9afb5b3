import type { IncomingHttpHeaders } from 'node:http';
import { WakelineError, type ProxyProvider } from '@wakeline/domain';
import { baseUrlOf, credentialsOf, Keyring, readModelEnvironment } from '@wakeline/models';
import type { ModelEnvironment } from '@wakeline/models';
import { outboundRequest } from '@wakeline/worker';
import type { Dispatcher } from 'undici';
import type { Route } from './requests/routes.js';

/** Any other header of a request could choose another account at the provider, or carry the caller's key. */
const FORWARDED_HEADER = /^(accept|user-agent|anthropic-(version|beta)|openai-beta|x-goog-api-client|x-stainless-.*)$/;
/** These headers of a reply are about the connection, or about the provider's account. */
const DROPPED_HEADER =
  /^(connection|keep-alive|transfer-encoding|content-length|trailer|set-cookie|alt-svc|strict-transport-security|access-control-.*|openai-(organization|project)|anthropic-organization-id)$/;

type UpstreamName = ProxyProvider | 'openai-compatible';

/** A server that requests are passed on to, with its key. */
export class Upstream {
  constructor(
    readonly provider: UpstreamName,
    readonly url: string,
    private readonly key: string | undefined,
  ) {}

  send(
    route: Route,
    request: { method: string; headers: IncomingHttpHeaders; body: Buffer | string; signal: AbortSignal },
  ): Promise<Dispatcher.ResponseData> {
    const forwarded = Object.entries(request.headers).filter(([name]) => FORWARDED_HEADER.test(name));
    const ownHeaders = { 'content-type': 'application/json', 'accept-encoding': 'identity', ...this.keyHeader };
    // Only Gemini has several versions of its API.
    const base =
      this.provider === 'gemini' && route.version ? this.url.replace(/\/v1beta$/, `/${route.version}`) : this.url;
    return outboundRequest(base + route.path, {
      ...request,
      headers: { ...Object.fromEntries(forwarded), ...ownHeaders },
    });
  }

  private get keyHeader(): Record<string, string> {
    if (this.key === undefined) return {};
    if (this.provider === 'anthropic') return { 'x-api-key': this.key };
    return this.provider === 'gemini' ? { 'x-goog-api-key': this.key } : { authorization: `Bearer ${this.key}` };
  }
}

export function relayedHeadersOf({ headers }: Dispatcher.ResponseData): IncomingHttpHeaders {
  return Object.fromEntries(Object.entries(headers).filter(([name]) => !DROPPED_HEADER.test(name)));
}

/** Chooses a request's upstream. Addresses and keys come only from the proxy's own environment and folder of keys. */
export class Upstreams {
  private readonly environment: ModelEnvironment;
  private readonly keyring: Keyring;
  /** A key is in a file, which must not be read for every call. A provider that is not set up has an error. */
  private readonly known = new Map<UpstreamName, Upstream | WakelineError>();
  private redactKeys: ((text: string) => string) | undefined;

  constructor(env: Record<string, string | undefined>, secretsDir: string | undefined) {
    this.environment = readModelEnvironment(env);
    this.keyring = new Keyring(env, secretsDir);
    this.keyring.watch(() => {
      this.known.clear();
      this.redactKeys = undefined;
    });
  }

  /** A compatible server takes OpenAI's place for every model, so a prompt that is meant for it never goes to OpenAI. */
  choose(provider: ProxyProvider): Upstream {
    const hasOwnServer = provider === 'openai' && this.environment.urls['openai-compatible'] !== undefined;
    const upstream = this.find(hasOwnServer ? 'openai-compatible' : provider);
    if (upstream instanceof Upstream) return upstream;
    throw upstream;
  }

  /** Takes the providers' keys out of a text. */
  redact(text: string): string {
    this.redactKeys ??= this.keyring.createRedactor();
    return this.redactKeys(text);
  }

  close(): void {
    this.keyring.close();
  }

  private find(provider: UpstreamName): Upstream | WakelineError {
    const upstream = this.known.get(provider) ?? this.setUp(provider);
    this.known.set(provider, upstream);
    return upstream;
  }

  private setUp(provider: UpstreamName): Upstream | WakelineError {
    const notSetUp = (detail: string): WakelineError =>
      new WakelineError('forbidden', detail, { reason: 'no_provider' });
    const url = baseUrlOf(provider, { url: this.environment.urls[provider], region: '' });
    const { keys, missingKeys } = credentialsOf(provider, this.keyring, this.environment);
    const [key] = keys;
    if (!url) return notSetUp('WAKELINE_OPENAI_URL is not set');
    if (missingKeys.length > 0) {
      return notSetUp(`The proxy has no key for ${provider}; give it one with \`wakeline secret set ${provider}\``);
    }
    if (key?.problem) return notSetUp(`The proxy's key ${key.name} ${key.problem}`);
    return new Upstream(provider, url, key?.value);
  }
}
