import { conversation, eventType, entityIdOf } from '@wakeline/domain';
import { latestPosition, type Client } from '@wakeline/sdk';
import { pollAllPages } from '@wakeline/worker';
import type { ToolSettings } from './tool-settings.js';

/** One query looks through at most this many events of the audit trail. */
const MAX_EVENTS_PER_QUERY = 200_000;

/**
 * Removes the workspace folders of deleted conversations whose live event this worker did not receive, for example
 * because the worker was not running.
 *
 * The cleaner goes by the log's tombstones, and not by the folders that it finds. So it never removes a folder that
 * belongs to no conversation, or whose conversation a restore has lost.
 */
export class WorkspaceCleaner {
  /** The position in the log up to which every deleted conversation's workspace is gone. */
  private cleanedPosition = 0;

  constructor(
    private readonly client: Client,
    private readonly toolSettings: ToolSettings,
  ) {}

  async clean(signal: AbortSignal): Promise<void> {
    if (!this.toolSettings.hasWorkspaces) return;

    const endOfLog = await latestPosition(this.client, { signal, retryMs: 0 });
    // A log that has become shorter was restored from a backup, so it is read again from its start.
    if (endOfLog < this.cleanedPosition) this.cleanedPosition = 0;

    const filter = { kind: conversation.name, type: eventType(conversation.name, conversation.erasure.tombstone) };
    while (this.cleanedPosition < endOfLog) {
      const range = {
        after: this.cleanedPosition,
        at: Math.min(endOfLog, this.cleanedPosition + MAX_EVENTS_PER_QUERY),
      };
      const tombstones = pollAllPages(signal, (page, options) =>
        this.client.events({ ...filter, ...range, ...page }, options),
      );
      for await (const { event } of tombstones) await this.toolSettings.workspaceOf(entityIdOf(event))?.remove();
      this.cleanedPosition = range.at;
    }
  }
}
