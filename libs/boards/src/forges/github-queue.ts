import type { ForgeApi } from './forge-api.js';
import { ForgeError } from './forge.js';

const READ_PULL_QUERY = `query ($owner: String!, $name: String!, $number: Int!) {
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
const ENQUEUE_MUTATION = `mutation ($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: { pullRequestId: $id, expectedHeadOid: $head }) { mergeQueueEntry { id } }
}`;

interface PullQueueData {
  id: string;
  merged: boolean;
  isInMergeQueue: boolean;
  timelineItems: { nodes: { reason: string | null; beforeCommit: { oid: string } | null }[] };
}

/** The merge queue of a GitHub repository. Only GraphQL says whether a pull request is queued, or why it left. */
export class MergeQueue {
  constructor(
    private readonly api: ForgeApi,
    private readonly repository: string,
  ) {}

  /** Enqueues the pull request if its branch is still at `head`. One that is queued already is left alone. */
  async enqueue(number: number, head: string): Promise<void> {
    const { id, isInMergeQueue } = await this.readPull(number);
    if (isInMergeQueue) return;
    try {
      await this.api.graphql(ENQUEUE_MUTATION, { id, head });
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      // If the response was lost, GitHub refuses the retry, although the pull request is in the queue.
      const pull = await this.readPull(number);
      if (!pull.isInMergeQueue) throw error;
    }
  }

  /**
   * Why the pull request left the queue unmerged, and the commit that the queue had checked. Returns undefined if the
   * pull request is merged or still queued.
   */
  async findRemoval(number: number): Promise<{ reason: string; commit: string | undefined } | undefined> {
    const { merged, isInMergeQueue, timelineItems } = await this.readPull(number);
    if (merged || isInMergeQueue) return undefined;
    const [removal] = timelineItems.nodes;
    return { reason: removal?.reason ?? 'no reason given', commit: removal?.beforeCommit?.oid };
  }

  private async readPull(number: number): Promise<PullQueueData> {
    const [owner, name] = this.repository.split('/');
    const data = await this.api.graphql<{ repository: { pullRequest: PullQueueData } }>(READ_PULL_QUERY, {
      owner,
      name,
      number,
    });
    return data.repository.pullRequest;
  }
}
