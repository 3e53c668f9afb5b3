import { printNote } from './output.js';

const REPORT_INTERVAL_MS = 2000;

/**
 * Returns a function to call as a long task advances. It prints a line such as "verifying: position 50 of 200 (25%)",
 * at most once in each interval, so a short task prints nothing.
 */
export function createProgressReporter(activity: string, unit = 'position'): (done: number, total: number) => void {
  let lastReportMs = performance.now();
  return (done, total) => {
    if (performance.now() - lastReportMs < REPORT_INTERVAL_MS) return;
    lastReportMs = performance.now();
    const percent = Math.floor((100 * done) / Math.max(total, 1));
    printNote(`${activity}: ${unit} ${done} of ${total} (${percent}%)`);
  };
}
