import { cutText } from '@wakeline/domain';
import { hasStatus, type Api } from './api.js';
import type { Issue, Tracker } from './forge.js';

export interface IssueData {
  number: number;
  title: string;
  body?: string | null;
  state: string;
  labels: { id: number; name: string }[] | null;
  assignees?: unknown[] | null;
  pull_request?: object | null;
}

/** Cut to what both forges take, since a longer text would be refused every time. */
export function fitted({ title, body }: { title: string; body: string }): { title: string; body: string } {
  return { title: cutText(title, 0, 255), body: cutText(body, 0, 65_000) };
}

/** Issues, as far as GitHub and Gitea agree on them. Changing one that is gone is no error. */
export abstract class HostedTracker implements Tracker {
  constructor(
    protected readonly api: Api,
    private readonly filter: Record<string, string>,
  ) {}

  abstract addLabel(number: number, label: string): Promise<void>;
  abstract removeLabel(number: number, label: string): Promise<void>;

  async issues(): Promise<Issue[]> {
    const listed = await this.api.list<IssueData>('/issues', { state: 'open', ...this.filter });
    // An issue is on two pages if the list shifts between them.
    const unique = new Map(listed.filter((data) => !data.pull_request).map((data) => [data.number, issueOf(data)]));
    return [...unique.values()].sort((a, b) => a.number - b.number);
  }

  async issue(number: number): Promise<Issue | undefined> {
    const data = await this.read(number);
    return data && issueOf(data);
  }

  async open(text: { title: string; body: string }): Promise<number> {
    return (await this.api.create<IssueData>('/issues', fitted(text))).number;
  }

  close(number: number): Promise<void> {
    return this.change(number, () => this.api.write('PATCH', `/issues/${number}`, { state: 'closed' }));
  }

  protected async read(number: number): Promise<IssueData | undefined> {
    try {
      const data = await this.api.get<IssueData>(`/issues/${number}`);
      return data.pull_request ? undefined : data;
    } catch (error) {
      if (!hasStatus(error, 301, 404, 410)) throw error;
      // The answer is the same when the whole repository has moved or is hidden, and then this throws.
      await this.api.list('/issues', this.filter, { most: 1 });
      return undefined;
    }
  }

  /** A 404 may mean that there is nothing to change, or that the token may not. The issue itself tells which. */
  protected async change(
    number: number,
    write: () => Promise<unknown>,
    isDone: (issue: Issue) => boolean = () => false,
  ): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (!hasStatus(error, 301, 307, 404, 410)) throw error;
      const issue = await this.issue(number);
      if (issue && !isDone(issue)) throw error;
    }
  }
}

function issueOf({ number, title, body, state, labels, assignees }: IssueData): Issue {
  return {
    number,
    title,
    body: body ?? '',
    open: state === 'open',
    labels: (labels ?? []).map(({ name }) => name),
    assigned: Boolean(assignees?.length),
  };
}
