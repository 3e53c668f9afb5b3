// Makes a step of each request that an SDK sends through `run.proxy()`.
import { gunzipSync, gzipSync } from 'node:zlib';
import { sha256, type Secrets } from '@wakeline/worker';
import type { RunHistory } from '../engine/run-history.js';
import type { FunctionStep } from '../functions/function-step.js';
import { fromStoredJson } from '../functions/stored-json.js';
import type { RelayedRequest, RelayedResponse } from './forward.js';
import type { RelayHandler, RelaySession } from './proxy-relay.js';

const REQUEST_HASH_CHARS = 16;

/** A response as a step records it. A stream repeats itself in every event, so its body is compressed. */
interface RecordedResponse extends Omit<RelayedResponse, 'body'> {
  body?: string;
  gzipBase64?: string;
  /** The attempts at the workflow's own steps that were under way. Any of them may have made the request. */
  during: string[];
}

/** What these steps need of the run. */
export interface ProxiedStepsHost {
  history: RunHistory;
  secrets: Secrets;
  session: RelaySession;
  /** The attempts at the workflow's own steps that are under way. */
  runningAttempts: ReadonlySet<string>;
  run(name: string, work: FunctionStep['work']): Promise<unknown>;
}

export class ProxiedSteps {
  /** For each request, the numbers that this execution has given it so far. */
  private readonly usedNumbers = new Map<string, Set<number>>();

  constructor(private readonly host: ProxiedStepsHost) {}

  /** `attempt` names the attempt that has called `run.proxy()`, if the call was inside a step. */
  handlerFor(attempt: string | undefined): RelayHandler {
    return async (request) => {
      const during = attempt === undefined ? [...this.host.runningAttempts] : [attempt];
      const name = this.nameOf(request, attempt, during);
      const recorded = await this.host.run(name, async ({ signal }, countTokens) => {
        const { tokens, ...response } = await this.host.session.forward(request, signal);
        countTokens(tokens);
        return this.toRecorded(response, during);
      });
      return fromRecorded(recorded as RecordedResponse);
    };
  }

  /** A step is named for its request, and a request that comes again is numbered, as `proxy-…#2`. */
  private nameOf({ method, path, body }: RelayedRequest, attempt: string | undefined, during: string[]): string {
    const hash = sha256(JSON.stringify([attempt, method, path, sha256(body)])).slice(0, REQUEST_HASH_CHARS);
    const used = this.usedNumbers.get(hash) ?? new Set<number>();
    this.usedNumbers.set(hash, used);

    for (let number = 1; ; number++) {
      const name = number === 1 ? `proxy-${hash}` : `proxy-${hash}#${number}`;
      if (used.has(number) || this.belongsToOtherAttempt(name, during)) continue;
      used.add(number);
      return name;
    }
  }

  /** A replay skips a finished step with its requests. A later step that asks the same must not get that step's answer. */
  private belongsToOtherAttempt(name: string, during: string[]): boolean {
    const { output } = this.host.history.stepResults.get(name) ?? {};
    if (output === undefined || during.length === 0) return false;
    const recorded = fromStoredJson(output) as RecordedResponse;
    return recorded.during.length > 0 && !recorded.during.some((attempt) => during.includes(attempt));
  }

  private toRecorded({ body, ...response }: RelayedResponse, during: string[]): RecordedResponse {
    if (!response.headers['content-type']?.startsWith('text/event-stream')) return { ...response, body, during };
    return { ...response, gzipBase64: gzipSync(this.host.secrets.redact(body)).toString('base64'), during };
  }
}

function fromRecorded({ status, headers, body, gzipBase64 = '' }: RecordedResponse): RelayedResponse {
  return { status, headers, body: body ?? gunzipSync(Buffer.from(gzipBase64, 'base64')).toString() };
}
