import { conversation, eventType, idOf } from '@wakeline/domain';
import { latestPosition, type Client } from '@wakeline/sdk';
import { pollAll } from '@wakeline/worker';
import type { ToolSettings } from './settings.js';

/** One query looks through at most this many events of the audit trail. */
const EVENTS_AT_ONCE = 200_000;

/** Removes the workspaces of conversations whose deletion this worker did not hear, as when it was not running. */
export class WorkspaceCleaner {
  /** The position up to which every deleted conversation's workspace is gone. */
  private position = 0;

  constructor(
    private readonly client: Client,
    private readonly tools: ToolSettings,
  ) {}

  /** It goes by tombstones, so a folder that is no conversation's, or whose conversation a restore has lost, stays. */
  async clean(signal: AbortSignal): Promise<void> {
    if (!this.tools.hasWorkspaces) return;
    const end = await latestPosition(this.client, { signal, retryMs: 0 });
    // A log that ends before the position was restored.
    if (end < this.position) this.position = 0;
    const deletions = { kind: conversation.name, type: eventType(conversation.name, conversation.erasure.tombstone) };
    while (this.position < end) {
      const range = { after: this.position, at: Math.min(end, this.position + EVENTS_AT_ONCE) };
      const found = pollAll(signal, (page, options) =>
        this.client.events({ ...deletions, ...range, ...page }, options),
      );
      for await (const { event } of found) await this.tools.workspaceOf(idOf(event))?.remove();
      this.position = range.at;
    }
  }
}
