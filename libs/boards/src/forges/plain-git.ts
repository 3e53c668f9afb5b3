import { isStalePush, type Clone } from '../git/clone.js';
import { ForgeError, type CheckResult, type Forge, type Proposal, type PullStatus } from './forge.js';

/**
 * The `Forge` of a board that has only a git remote, with no pull requests, issues or CI. A bundle is just its branch,
 * and a merge fast-forwards the base to the very commit that was checked.
 */
export class PlainGit implements Forge {
  constructor(
    private readonly clone: Clone,
    private readonly isApprovedOnBoard: (proposal: Proposal) => Promise<boolean>,
  ) {}

  findPull(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  propose(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  async pullStatus({ head }: Proposal): Promise<PullStatus> {
    const isMerged = await this.clone.isOnBase(head);
    return isMerged ? { state: 'merged', commit: head } : { state: 'open' };
  }

  isApproved(proposal: Proposal): Promise<boolean> {
    return this.isApprovedOnBoard(proposal);
  }

  checks(): Promise<CheckResult> {
    return Promise.resolve({ state: 'none' });
  }

  async merge({ head, base }: Proposal): Promise<undefined> {
    await this.clone.push([`${head}:refs/heads/${base}`]).catch((error: unknown) => {
      throw isStalePush(error) ? new ForgeError('refused', `${base} has moved`) : error;
    });
  }

  withdraw(): Promise<void> {
    return Promise.resolve();
  }
}
