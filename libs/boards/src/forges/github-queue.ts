import type { Api } from './api.js';
import { ForgeError } from './forge.js';

const READ_PULL = `query ($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      id
      merged
      isInMergeQueue
      timelineItems(last: 1, itemTypes: [REMOVED_FROM_MERGE_QUEUE_EVENT]) {
        nodes { ... on RemovedFromMergeQueueEvent { reason beforeCommit { oid } } }
      }
    }
  }
}`;
const ENQUEUE = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;

interface QueuedPull {
  id: string;
  merged: boolean;
  isInMergeQueue: boolean;
  timelineItems: { nodes: { reason: string | null; beforeCommit: { oid: string } | null }[] };
}

/** The merge queue of a GitHub repository. Only GraphQL says whether a pull request is in it, and why it has left. */
export class MergeQueue {
  constructor(
    private readonly api: Api,
    private readonly repository: string,
  ) {}

  /** Enqueues the pull request if its branch is still at `head`. It is no error if it is in the queue already. */
  async enqueue(number: number, head: string): Promise<void> {
    const { id, isInMergeQueue } = await this.read(number);
    if (isInMergeQueue) return;
    try {
      await this.api.graphql(ENQUEUE, { id, head });
    } catch (error) {
      // A request whose reply was lost is refused when it is sent again.
      if (!(error instanceof ForgeError) || !(await this.read(number)).isInMergeQueue) throw error;
    }
  }

  /** Why the pull request left the queue unmerged, and the commit that the queue had checked. Nothing if it has not. */
  async removalOf(number: number): Promise<{ reason: string; commit: string | undefined } | undefined> {
    const { merged, isInMergeQueue, timelineItems } = await this.read(number);
    if (merged || isInMergeQueue) return undefined;
    const [removal] = timelineItems.nodes;
    return { reason: removal?.reason ?? 'no reason given', commit: removal?.beforeCommit?.oid };
  }

  private async read(number: number): Promise<QueuedPull> {
    const [owner, name] = this.repository.split('/');
    const data = await this.api.graphql<{ repository: { pullRequest: QueuedPull } }>(READ_PULL, {
      owner,
      name,
      number,
    });
    return data.repository.pullRequest;
  }
}
