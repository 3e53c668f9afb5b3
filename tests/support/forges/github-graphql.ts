import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Mismatch } from './github-openapi.js';
import { NAME, OWNER } from './github-operations.js';
import { Refusal, type Pull, type Repository } from './github-repository.js';
import { forgeTool } from './tools.js';

/** The part of the package `graphql` that is used here. The package is fetched together with the schema. */
interface Engine {
  buildSchema(source: string, options: object): unknown;
  graphqlSync(request: object): { data?: unknown; errors?: Failure[] };
}

interface Failure {
  message: string;
  path?: unknown[];
  originalError?: unknown;
}

const ERROR_TYPES: Record<number, string> = { 403: 'FORBIDDEN', 404: 'NOT_FOUND' };

/**
 * The GraphQL API of the mock GitHub. It runs requests against GitHub's published schema, and throws a Mismatch for a
 * request that violates the schema.
 */
export class GraphQl {
  /** Built on first use, since that takes a second and most tests don't need the schema. */
  private schema: unknown;

  private constructor(private readonly dir: string) {}

  static async load(): Promise<GraphQl> {
    return new GraphQl(await forgeTool('graphql'));
  }

  /** GitHub answers a refusal with the status 200, and an error that has a type. */
  answer(repository: Repository, mayWrite: boolean, body: unknown): object {
    const { query, variables } = body as { query: string; variables?: object };
    const engine = createRequire(import.meta.url)(join(this.dir, 'node_modules', 'graphql')) as Engine;
    this.schema ??= engine.buildSchema(readFileSync(join(this.dir, 'schema.graphql'), 'utf8'), { assumeValid: true });
    const request = { schema: this.schema, source: query, variableValues: variables };
    const { data, errors } = engine.graphqlSync({ ...request, rootValue: rootOf(repository, mayWrite) });
    return { data, errors: errors?.map(errorOf) };
  }
}

function errorOf({ message, path, originalError }: Failure): object {
  if (!(originalError instanceof Refusal)) throw new Mismatch(message);
  return { type: ERROR_TYPES[originalError.status] ?? 'UNPROCESSABLE', path, message };
}

/** The resolvers of the queries and mutations that Wakeline uses. */
function rootOf(repository: Repository, mayWrite: boolean): object {
  return {
    repository({ owner, name }: { owner: string; name: string }) {
      if (owner !== OWNER || name !== NAME) throw new Refusal(404, 'Could not resolve to a Repository');
      return { pullRequest: ({ number }: { number: number }) => pullOf(repository.pull(number)) };
    },
    enqueuePullRequest({ input }: { input: { pullRequestId: string; expectedHeadOid?: string } }) {
      if (!mayWrite) throw new Refusal(403, 'Resource not accessible by personal access token');
      const pull = repository.pulls.find((each) => nodeId(each) === input.pullRequestId);
      if (!pull) throw new Refusal(404, 'Could not resolve to a node');
      repository.enqueue(pull, input.expectedHeadOid);
      return { mergeQueueEntry: { id: `MQE_${pull.number}` } };
    },
  };
}

function pullOf(pull: Pull): object {
  const removals = pull.removals.map(({ reason, commit }) => ({
    __typename: 'RemovedFromMergeQueueEvent',
    reason,
    beforeCommit: commit && { oid: commit },
  }));
  return {
    id: nodeId(pull),
    merged: Boolean(pull.mergeCommit),
    isInMergeQueue: pull.open && pull.queueCommit !== undefined,
    timelineItems({ last, itemTypes }: { last: number; itemTypes?: string[] }) {
      if (itemTypes?.join() !== 'REMOVED_FROM_MERGE_QUEUE_EVENT') throw new Error('this server has no other timeline');
      return { nodes: removals.slice(-last) };
    },
  };
}

function nodeId({ number }: Pull): string {
  return `PR_${number}`;
}
