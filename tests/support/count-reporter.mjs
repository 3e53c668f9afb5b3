import { writeFileSync } from 'node:fs';

/** Writes how many tests passed and how many did not to the file that TEST_REPORT names, for .ci/run to add up. */
export default class CountReporter {
  /**
   * @param {unknown} _
   * @param {{ numPassedTests: number, numTotalTests: number }} results
   */
  onRunComplete(_, { numPassedTests, numTotalTests }) {
    const file = process.env.TEST_REPORT;
    if (file) writeFileSync(file, `${numPassedTests} ${numTotalTests - numPassedTests}\n`);
  }
}
