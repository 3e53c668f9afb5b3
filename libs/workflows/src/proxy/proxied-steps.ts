// Makes a step of each request that an SDK sends through `run.proxy()`.
import { gunzipSync, gzipSync } from 'node:zlib';
import { sha256, type Secrets } from '@wakeline/worker';
import type { Execution } from '../engine/execution.js';
import type { FunctionStep } from '../functions/function-step.js';
import { fromStoredJson } from '../functions/stored-json.js';
import type { RelayedRequest, RelayedResponse } from './forward.js';
import type { RelayHandler, RelaySession } from './proxy-relay.js';

const REQUEST_HASH_CHARS = 16;
const PROXIED_STEP = /^proxy-[0-9a-f]{16}(#\d+)?$/;

/** A response as a step records it. A stream repeats itself in every event, so its body is compressed. */
interface RecordedResponse extends Omit<RelayedResponse, 'body'> {
  body?: string;
  gzipBase64?: string;
  /** The attempts at the workflow's own steps that were under way. Any of them may have made the request. */
  during: string[];
}

/** What these steps need of the run. */
export interface ProxiedStepsHost {
  execution: Execution;
  secrets: Secrets;
  session: RelaySession;
  /** The attempts at the workflow's own steps that are under way. */
  runningAttempts: ReadonlySet<string>;
  run(name: string, work: FunctionStep['work']): Promise<unknown>;
}

/** A request whose answer has not reached an SDK yet. */
interface OpenRequest {
  response: Promise<unknown>;
  hasClientLeft: () => boolean;
}

export class ProxiedSteps {
  /** The names that this execution has given to requests so far. */
  private readonly usedNames = new Set<string>();
  /** The open requests, by their hash. */
  private readonly openRequests = new Map<string, Set<OpenRequest>>();

  constructor(private readonly host: ProxiedStepsHost) {}

  /** `attempt` names the attempt that has called `run.proxy()`, if the call was inside a step. */
  handlerFor(attempt: string | undefined): RelayHandler {
    if (attempt === undefined) this.expectRequestsOutsideSteps();

    return async (request, hasClientLeft) => {
      const { method, path, body } = request;
      const hash = sha256(JSON.stringify([attempt, method, path, sha256(body)])).slice(0, REQUEST_HASH_CHARS);
      const twins = this.openRequests.get(hash) ?? new Set<OpenRequest>();
      this.openRequests.set(hash, twins);

      // An SDK that has timed out asks again. It gets the answer to its first try, as it will in a replay.
      const abandoned = [...twins].find((twin) => twin.hasClientLeft());
      if (abandoned) twins.delete(abandoned);
      const open = { response: abandoned?.response ?? this.runAsStep(request, hash, attempt), hasClientLeft };
      twins.add(open);
      try {
        return fromRecorded((await open.response) as RecordedResponse);
      } finally {
        if (!hasClientLeft()) twins.delete(open);
      }
    };
  }

  /** The engine can't see an SDK at work outside a step, so it is told that requests will come, and which ones. */
  private expectRequestsOutsideSteps(): void {
    const { execution } = this.host;
    if (execution.hasUnseenWork) return;
    execution.hasUnseenWork = true;
    const results = [...execution.journal.history.stepResults.values()];
    const isOutsideSteps = (name: string): boolean =>
      PROXIED_STEP.test(name) && this.attemptsDuring(name)?.length === 0;
    execution.results.expectLateRequests(results.filter(({ name }) => isOutsideSteps(name)));
  }

  private runAsStep(request: RelayedRequest, hash: string, attempt: string | undefined): Promise<unknown> {
    const during = attempt === undefined ? [...this.host.runningAttempts] : [attempt];
    const name = this.chooseName(hash, during);
    this.usedNames.add(name);
    return this.host.run(name, async ({ signal }, countTokens) => {
      const { tokens, ...response } = await this.host.session.forward(request, signal);
      countTokens(tokens);
      return this.toRecorded(response, during);
    });
  }

  /**
   * A step is named for its request, and a request that comes again is numbered, as `proxy-…#2`. A replay skips a
   * finished step with its requests, so later code that asks the same must not get that step's answer.
   */
  private chooseName(hash: string, during: string[]): string {
    const { stepResults } = this.host.execution.journal.history;
    let overlappingName: string | undefined;

    for (let number = 1; ; number++) {
      const name = number === 1 ? `proxy-${hash}` : `proxy-${hash}#${number}`;
      if (this.usedNames.has(name)) continue;
      if (!stepResults.has(name)) return overlappingName ?? name;

      const recorded = this.attemptsDuring(name) ?? [];
      if (recorded.length === 0 || recorded.some((attempt) => during.includes(attempt))) return name;
      // Code outside a step may have asked while a step ran beside it. That answer is its own if it has no other.
      if (during.length === 0) overlappingName ??= name;
    }
  }

  /** The attempts that were under way when a recorded request was made. A request that failed has recorded none. */
  private attemptsDuring(name: string): string[] | undefined {
    const { output } = this.host.execution.journal.history.stepResults.get(name) ?? {};
    return output === undefined ? undefined : (fromStoredJson(output) as RecordedResponse).during;
  }

  private toRecorded({ body, ...response }: RelayedResponse, during: string[]): RecordedResponse {
    if (!response.headers['content-type']?.startsWith('text/event-stream')) return { ...response, body, during };
    return { ...response, gzipBase64: gzipSync(this.host.secrets.redact(body)).toString('base64'), during };
  }
}

function fromRecorded({ status, headers, body, gzipBase64 = '' }: RecordedResponse): RelayedResponse {
  return { status, headers, body: body ?? gunzipSync(Buffer.from(gzipBase64, 'base64')).toString() };
}
