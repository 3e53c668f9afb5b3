import { Client, ProtocolError, SdkError, SdkErrorCode, type Transport } from '@modelcontextprotocol/client';
import { abortable } from '@wakeline/sdk';
import { outboundFetch } from '@wakeline/worker';
import pRetry from 'p-retry';
import type { HttpTarget, ProgramTarget, ServerTarget } from './config/target.js';
import { httpStatusOf, isUnreachable } from './errors.js';
import { createSseTransport, HttpTransport } from './http-transports.js';
import { McpSession } from './session.js';
import { StdioTransport } from './stdio-transport.js';

const VERSION_PROBE_TIMEOUT_MS = 20_000;
/** A server that is restarting gets about two seconds to listen again. */
const RESTART_BACKOFF = { retries: 3, minTimeout: 250 };
/**
 * A server that has only the older HTTP+SSE transport answers a request of Streamable HTTP with one of these statuses.
 */
const STATUSES_OF_SSE_SERVER = [400, 404, 405];

export interface SessionOptions {
  /** The variables that a server's program inherits. */
  env: Record<string, string | undefined>;
  signal: AbortSignal;
  warn(text: string): void;
}

/**
 * `legacy` begins with `initialize`, as the protocol's versions up to 2025-11-25 do. `auto` begins with a probe, which
 * asks the server for its versions.
 */
type NegotiationMode = 'legacy' | 'auto';

/** Starts or contacts an MCP server, and finds a transport and a version of the protocol that both sides speak. */
export async function openSession(target: ServerTarget, options: SessionOptions): Promise<McpSession> {
  if ('command' in target) return openOverStdio(target, options);

  return pRetry(() => openOverHttp(target, options), {
    ...RESTART_BACKOFF,
    signal: options.signal,
    shouldRetry: ({ error }) => isUnreachable(error),
  });
}

/**
 * `initialize` is tried first. Older programs may exit or stay silent if anything else comes first, and silence can't
 * be told from a slow start. A program that speaks only 2026-07-28 or later must refuse `initialize` with an error, and
 * is then started again.
 */
async function openOverStdio(target: ProgramTarget, options: SessionOptions): Promise<McpSession> {
  try {
    return await connect(new StdioTransport(target, options.env), 'legacy', options);
  } catch (error) {
    if (!(error instanceof ProtocolError)) throw error;
    return connect(new StdioTransport(target, options.env), 'auto', options);
  }
}

/** Tries the newest protocol first, and falls back on `initialize`, or on the HTTP+SSE transport. */
async function openOverHttp(target: HttpTarget, options: SessionOptions): Promise<McpSession> {
  const url = URL.parse(target.url);
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error('its url must be an http:// or https:// URL');

  const transportOptions = { requestInit: { headers: target.headers }, fetch: outboundFetch };
  const openOverSse = (): Promise<McpSession> => connect(createSseTransport(url, transportOptions), 'legacy', options);
  if (target.isSse) return openOverSse();

  try {
    return await connect(new HttpTransport(url, transportOptions), 'auto', options);
  } catch (error) {
    if (isFailedProbe(error)) return connect(new HttpTransport(url, transportOptions), 'legacy', options);
    if (!STATUSES_OF_SSE_SERVER.includes(httpStatusOf(error) ?? 0)) throw error;

    // If the server has no HTTP+SSE either, its first answer is the more useful error.
    return openOverSse().catch(() => Promise.reject(error as Error));
  }
}

async function connect(transport: Transport, mode: NegotiationMode, options: SessionOptions): Promise<McpSession> {
  const { signal } = options;
  const isStdio = transport instanceof StdioTransport;
  const probe = isStdio ? {} : { timeoutMs: VERSION_PROBE_TIMEOUT_MS };
  const logger = { warn: (text: unknown): void => options.warn(String(text)) };
  const client = new Client({ name: 'wakeline', version: '1' }, { versionNegotiation: { mode, probe }, logger });
  const session = new McpSession(client, transport);

  try {
    signal.throwIfAborted();
    await abortable(client.connect(transport, { signal }), signal);
    return session;
  } catch (error) {
    // The exit reason is read before `close` ends the program. A `ProtocolError` is passed on, for `openOverStdio` to
    // see.
    const exitReason = isStdio && !(error instanceof ProtocolError) ? transport.exitReason : undefined;
    await session.close();
    throw exitReason ? new Error(exitReason) : error;
  }
}

/** Some older servers answer a method that they don't know with 500, with no JSON, or not at all. */
function isFailedProbe(error: unknown): boolean {
  const probeErrorCodes = [SdkErrorCode.EraNegotiationFailed, SdkErrorCode.RequestTimeout];
  return error instanceof SdkError && probeErrorCodes.includes(error.code) && !isUnreachable(error);
}
