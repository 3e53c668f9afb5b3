import { Client, isJSONRPCRequest, ProtocolError, SdkError, SdkErrorCode } from '@modelcontextprotocol/client';
import { SSEClientTransport, SseError, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import type { Transport } from '@modelcontextprotocol/client';
import { abortable, withDeadline } from '@wakeline/sdk';
import { outboundFetch } from '@wakeline/worker';
import pRetry from 'p-retry';
import { ANSWER_LOST, describeFailure, isUnreachable, statusOf } from './failures.js';
import { StdioTransport } from './stdio-transport.js';
import type { HttpTarget, ProgramTarget, Target } from './target.js';

const GOODBYE_TIMEOUT_MS = 2000;
const PROBE_TIMEOUT_MS = 20_000;
/** A server that is restarting gets about two seconds to listen again. */
const RESTART_BACKOFF = { retries: 3, minTimeout: 250 };

export interface SessionOptions {
  /** What a server's program inherits. */
  env: Record<string, string | undefined>;
  signal: AbortSignal;
  notice(text: string): void;
}

/** `legacy` begins with `initialize`, as versions up to 2025-11-25 do. `auto` first asks which versions there are. */
type Negotiation = 'legacy' | 'auto';

/** One run of a server's program, or one session with a server over HTTP, in a version that both sides speak. */
export class Session {
  isOpen = true;

  private constructor(
    readonly client: Client,
    private readonly transport: Transport,
  ) {
    client.onclose = (): void => {
      this.isOpen = false;
    };
  }

  static async open(target: Target, options: SessionOptions): Promise<Session> {
    if ('command' in target) return Session.overStdio(target, options);
    return pRetry(() => Session.overHttp(target, options), {
      ...RESTART_BACKOFF,
      signal: options.signal,
      shouldRetry: ({ error }) => isUnreachable(error),
    });
  }

  /** Says why a request failed. Of a program that has ended, that is how it ended. */
  explain(error: unknown): string {
    return (this.transport instanceof StdioTransport && this.transport.ending) || describeFailure(error);
  }

  async close(): Promise<void> {
    const { client, transport } = this;
    this.isOpen = false;
    if (transport instanceof StreamableHTTPClientTransport) {
      // A server that doesn't hear of the end lets the session expire.
      const goodbye = withDeadline(GOODBYE_TIMEOUT_MS, [], (limit) => abortable(transport.terminateSession(), limit));
      await Promise.allSettled([goodbye]);
    }
    await Promise.allSettled([client.close(), transport.close()]);
  }

  /**
   * Older programs may exit or stay silent if anything comes before `initialize`, and silence can't be told from a slow
   * start. A program that speaks only 2026-07-28 or later must refuse `initialize` with an error. So that goes first.
   */
  private static async overStdio(target: ProgramTarget, options: SessionOptions): Promise<Session> {
    try {
      return await Session.begin(new StdioTransport(target, options.env), 'legacy', options);
    } catch (error) {
      if (!(error instanceof ProtocolError)) throw error;
      return Session.begin(new StdioTransport(target, options.env), 'auto', options);
    }
  }

  private static async overHttp({ url, headers, isSse }: HttpTarget, options: SessionOptions): Promise<Session> {
    const address = URL.parse(url);
    if (!address || !/^https?:$/.test(address.protocol)) throw new Error('its url must be an http:// or https:// URL');
    const settings = { requestInit: { headers }, fetch: outboundFetch };
    const overSse = (): Promise<Session> => Session.begin(sseTransport(address, settings), 'legacy', options);
    if (isSse) return overSse();
    try {
      return await Session.begin(new HttpTransport(address, settings), 'auto', options);
    } catch (error) {
      if (failedAtProbe(error)) return Session.begin(new HttpTransport(address, settings), 'legacy', options);
      if (![400, 404, 405].includes(statusOf(error) ?? 0)) throw error;
      // If the server has no HTTP+SSE either, its first answer says more.
      return overSse().catch(() => Promise.reject(error as Error));
    }
  }

  private static async begin(transport: Transport, mode: Negotiation, options: SessionOptions): Promise<Session> {
    const { signal } = options;
    const probe = transport instanceof StdioTransport ? {} : { timeoutMs: PROBE_TIMEOUT_MS };
    const logger = { warn: (text: unknown): void => options.notice(String(text)) };
    const client = new Client({ name: 'wakeline', version: '1' }, { versionNegotiation: { mode, probe }, logger });
    const session = new Session(client, transport);
    try {
      signal.throwIfAborted();
      await abortable(client.connect(transport, { signal }), signal);
      return session;
    } catch (error) {
      const ending = transport instanceof StdioTransport && !(error instanceof ProtocolError) && transport.ending;
      await session.close();
      throw ending ? new Error(ending) : error;
    }
  }
}

/** Some older servers answer a method that they don't know with 500, with no JSON, or not at all. */
function failedAtProbe(error: unknown): boolean {
  const codes = [SdkErrorCode.EraNegotiationFailed, SdkErrorCode.RequestTimeout];
  return error instanceof SdkError && codes.includes(error.code) && !isUnreachable(error);
}

/** The library leaves a request waiting when its stream ends with no answer and can't be resumed. This fails it. */
class HttpTransport extends StreamableHTTPClientTransport {
  override send(...[message, options]: Parameters<StreamableHTTPClientTransport['send']>): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: ANSWER_LOST, message: 'the connection ended before the answer' };
    // The client drops this error if the request has had its answer.
    const onRequestStreamEnd = (): void => this.onmessage?.({ jsonrpc: '2.0', id: message.id, error });
    return super.send(message, { onRequestStreamEnd, ...options });
  }
}

/** An HTTP+SSE session ends with its stream. The library would open another stream, and not initialize it. */
function sseTransport(...settings: ConstructorParameters<typeof SSEClientTransport>): Transport {
  const transport = new SSEClientTransport(...settings);
  transport.onerror = (error): void => {
    if (error instanceof SseError) void transport.close();
  };
  return transport;
}
