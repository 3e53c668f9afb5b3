import { sliceText } from '@wakeline/domain';
import { hasStatus, type ForgeApi } from './forge-api.js';
import type { Issue, IssueTracker } from './forge.js';

const MAX_TITLE_CHARS = 255;
const MAX_BODY_CHARS = 65_000;
/** The HTTP statuses for an issue that has moved to another repository, is not found, or is deleted. */
const MISSING_ISSUE_STATUSES = [301, 404, 410];
/** A write to an issue that has moved can get this status in place of 301. */
const REDIRECTED_WRITE_STATUS = 307;

/** An issue, as the APIs of both GitHub and Gitea return it. They list pull requests as issues too. */
export interface IssueData {
  number: number;
  title: string;
  body?: string | null;
  state: string;
  labels: { id: number; name: string }[] | null;
  assignees?: unknown[] | null;
  pull_request?: object | null;
}

/** The handling of issues that GitHub and Gitea have in common. It is no error to change an issue that is gone. */
export abstract class HostedTracker implements IssueTracker {
  constructor(
    protected readonly api: ForgeApi,
    /** The query parameters that this forge needs for a list of issues. */
    private readonly listQuery: Record<string, string>,
  ) {}

  abstract addLabel(number: number, label: string): Promise<void>;
  abstract removeLabel(number: number, label: string): Promise<void>;

  async issues(): Promise<Issue[]> {
    const listed = await this.api.list<IssueData>('/issues', { state: 'open', ...this.listQuery });
    const issues = listed.filter((data) => !data.pull_request).map(issueOf);
    // An issue is on two pages if the list shifts between the two requests.
    const issueByNumber = new Map(issues.map((issue) => [issue.number, issue]));
    return [...issueByNumber.values()].sort((a, b) => a.number - b.number);
  }

  async issue(number: number): Promise<Issue | undefined> {
    const data = await this.readIssueData(number);
    return data && issueOf(data);
  }

  async open(text: { title: string; body: string }): Promise<number> {
    const created = await this.api.create<IssueData>('/issues', truncateForForge(text));
    return created.number;
  }

  close(number: number): Promise<void> {
    return this.changeIssue(number, () => this.api.write('PATCH', `/issues/${number}`, { state: 'closed' }));
  }

  protected async readIssueData(number: number): Promise<IssueData | undefined> {
    try {
      const data = await this.api.get<IssueData>(`/issues/${number}`);
      return data.pull_request ? undefined : data;
    } catch (error) {
      if (!hasStatus(error, ...MISSING_ISSUE_STATUSES)) throw error;
      // The status is the same when the whole repository has moved or is hidden. In that case this list throws.
      await this.api.list('/issues', this.listQuery, { stopAfter: 1 });
      return undefined;
    }
  }

  /**
   * Runs a write to an issue. A 404 may mean that there is nothing to change, or that the token may not change it.
   * Reading the issue shows which: the error is dropped if the issue is gone, or if `isAlreadyDone` holds.
   */
  protected async changeIssue(
    number: number,
    write: () => Promise<unknown>,
    isAlreadyDone: (issue: Issue) => boolean = () => false,
  ): Promise<void> {
    try {
      await write();
    } catch (error) {
      if (!hasStatus(error, ...MISSING_ISSUE_STATUSES, REDIRECTED_WRITE_STATUS)) throw error;
      const issue = await this.issue(number);
      if (issue && !isAlreadyDone(issue)) throw error;
    }
  }
}

/** Cuts a title and a body to the lengths that both forges accept, since a longer text would be refused every time. */
export function truncateForForge({ title, body }: { title: string; body: string }): { title: string; body: string } {
  return { title: sliceText(title, 0, MAX_TITLE_CHARS), body: sliceText(body, 0, MAX_BODY_CHARS) };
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
