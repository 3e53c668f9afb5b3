const { default: Sequencer } = require('@jest/test-sequencer');

/** These files wait for a minute or more, so they start first, and other files run meanwhile. */
const WAITING = /e2e\/(streams|outages)\./;
/** This file must send its floods within a command's time limit, so it starts last, when the machine is free. */
const FLOODING = /e2e\/overload\./;

/** @param {{ path: string }} test */
function priorityOf({ path }) {
  if (FLOODING.test(path)) return -1;
  if (WAITING.test(path)) return 2;
  return path.includes('/e2e/') ? 1 : 0;
}

/**
 * Starts the slow test files first. With no earlier run to go by, Jest would start with the largest files, but the
 * slow ones are those that start servers.
 */
module.exports = class SlowFirst extends Sequencer {
  /**
   * @override
   * @param {Parameters<InstanceType<typeof Sequencer>['sort']>[0]} tests
   */
  async sort(tests) {
    const sorted = await super.sort(tests);
    return sorted.toSorted((a, b) => priorityOf(b) - priorityOf(a));
  }
};
