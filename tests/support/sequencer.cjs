const { default: Sequencer } = require('@jest/test-sequencer');

/** These wait out a minute or more, which must not come at the end. */
const WAITING = /e2e\/(streams|outages)\./;
/** Its floods must be sent within a command's time limit, so it comes last, when the machine is free. */
const FLOODING = /e2e\/overload\./;

/** With no earlier run to go by, Jest takes large files first. But it is those with servers that are slow. */
module.exports = class SlowFirst extends Sequencer {
  /**
   * @override
   * @param {Parameters<InstanceType<typeof Sequencer>['sort']>[0]} tests
   */
  async sort(tests) {
    /** @param {{ path: string }} test */
    const weight = ({ path }) =>
      FLOODING.test(path) ? -1 : Number(path.includes('/e2e/')) + Number(WAITING.test(path));
    return (await super.sort(tests)).toSorted((a, b) => weight(b) - weight(a));
  }
};
