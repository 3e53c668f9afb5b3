import type { ForgeApi } from './forge-api.js';
import type { Issue } from './forge.js';
import { HostedTracker } from './hosted-tracker.js';

/** A repository's issues on GitHub. */
export class GitHubTracker extends HostedTracker {
  constructor(api: ForgeApi) {
    // With the oldest first, a new issue changes only the last page. Pages that have not changed cost no quota.
    super(api, { sort: 'created', direction: 'asc' });
  }

  /** GitHub itself creates a label that the repository lacks. */
  addLabel(number: number, label: string): Promise<void> {
    return this.changeIssue(number, () => this.api.write('POST', `/issues/${number}/labels`, { labels: [label] }));
  }

  removeLabel(number: number, label: string): Promise<void> {
    const path = `/issues/${number}/labels/${encodeURIComponent(label)}`;
    const lacksLabel = ({ labels }: Issue): boolean =>
      !labels.some((name) => name.toLowerCase() === label.toLowerCase());
    return this.changeIssue(number, () => this.api.write('DELETE', path), lacksLabel);
  }
}
