import { Mutex } from 'async-mutex';
import type { ForgeApi } from './forge-api.js';
import { HostedTracker, type IssueData } from './hosted-tracker.js';

const LABEL_COLOR = '#ededed';

/** A repository's issues on Gitea or Forgejo, where a label must exist before it is added, and is removed by its id. */
export class GiteaTracker extends HostedTracker {
  /** Gitea lets two labels have the same name, so two calls must not both find a label missing and create it. */
  private readonly labelMutex = new Mutex();

  constructor(api: ForgeApi) {
    super(api, { type: 'issues' });
  }

  addLabel(number: number, label: string): Promise<void> {
    return this.labelMutex.runExclusive(() => this.changeIssue(number, () => this.addOrCreateLabel(number, label)));
  }

  async removeLabel(number: number, label: string): Promise<void> {
    const issue = await this.readIssueData(number);
    for (const { id, name } of issue?.labels ?? []) {
      if (name !== label) continue;
      await this.changeIssue(number, () => this.api.write('DELETE', `/issues/${number}/labels/${id}`));
    }
  }

  private async addOrCreateLabel(number: number, label: string): Promise<void> {
    const addToIssue = (nameOrId: string | number): Promise<IssueData['labels']> =>
      this.api.write('POST', `/issues/${number}/labels`, { labels: [nameOrId] });

    // A name finds the organisation's labels too. Gitea silently ignores a name that it doesn't know.
    const labelsOfIssue = await addToIssue(label);
    if (labelsOfIssue?.some(({ name }) => name === label)) return;

    const { id } = await this.api.create<{ id: number }>('/labels', { name: label, color: LABEL_COLOR });
    await addToIssue(id);
  }
}
