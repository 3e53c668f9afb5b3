import { Mutex } from 'async-mutex';
import type { Api } from './api.js';
import { HostedTracker, type IssueData } from './hosted-tracker.js';

const LABEL_COLOR = '#ededed';

export class GiteaTracker extends HostedTracker {
  /** Gitea lets two labels have one name, so two calls must not both find it missing. */
  private readonly labelling = new Mutex();

  constructor(api: Api) {
    super(api, { type: 'issues' });
  }

  addLabel(number: number, label: string): Promise<void> {
    const add = (nameOrId: string | number): Promise<IssueData['labels']> =>
      this.api.write('POST', `/issues/${number}/labels`, { labels: [nameOrId] });
    const addOrMake = async (): Promise<void> => {
      // A name finds the organisation's labels too. One that Gitea doesn't know is passed over in silence.
      if ((await add(label))?.some(({ name }) => name === label)) return;
      const { id } = await this.api.create<{ id: number }>('/labels', { name: label, color: LABEL_COLOR });
      await add(id);
    };
    return this.labelling.runExclusive(() => this.change(number, addOrMake));
  }

  async removeLabel(number: number, label: string): Promise<void> {
    for (const { id, name } of (await this.read(number))?.labels ?? []) {
      if (name === label) await this.change(number, () => this.api.write('DELETE', `/issues/${number}/labels/${id}`));
    }
  }
}
