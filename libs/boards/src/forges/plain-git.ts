import { isStale, type Clone } from '../git/clone.js';
import { ForgeError, type Checks, type Forge, type Proposal, type Standing } from './forge.js';

/** No forge at all: a bundle is its branch, and a merge is a fast-forward of the base to the very commit that was checked. */
export class PlainGit implements Forge {
  constructor(
    private readonly clone: Clone,
    private readonly approves: (proposal: Proposal) => Promise<boolean>,
  ) {}

  find(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  propose(): Promise<undefined> {
    return this.find();
  }

  async standing({ head }: Proposal): Promise<Standing> {
    return (await this.clone.git.contains(this.clone.tip, head))
      ? { state: 'merged', commit: head }
      : { state: 'open' };
  }

  isApproved(proposal: Proposal): Promise<boolean> {
    return this.approves(proposal);
  }

  checks(): Promise<Checks> {
    return Promise.resolve({ state: 'none' });
  }

  async merge({ head, base }: Proposal): Promise<undefined> {
    await this.clone.push([`${head}:refs/heads/${base}`]).catch((error: unknown) => {
      throw isStale(error) ? new ForgeError('refused', `${base} has moved`) : error;
    });
  }

  withdraw(): Promise<void> {
    return Promise.resolve();
  }
}
