import type { Api } from './api.js';
import { HostedTracker } from './hosted-tracker.js';

export class GitHubTracker extends HostedTracker {
  constructor(api: Api) {
    // Oldest first, so that a new issue changes only the last page, and the others cost no quota.
    super(api, { sort: 'created', direction: 'asc' });
  }

  /** GitHub itself makes a label that the repository lacks. */
  addLabel(number: number, label: string): Promise<void> {
    return this.change(number, () => this.api.write('POST', `/issues/${number}/labels`, { labels: [label] }));
  }

  removeLabel(number: number, label: string): Promise<void> {
    return this.change(
      number,
      () => this.api.write('DELETE', `/issues/${number}/labels/${encodeURIComponent(label)}`),
      ({ labels }) => !labels.some((name) => name.toLowerCase() === label.toLowerCase()),
    );
  }
}
