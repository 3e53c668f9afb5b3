import { note } from './output.js';

const EVERY_MS = 2000;

/** Says how far a long job has got, now and then. A short one stays silent. */
export function progress(doing: string, unit = 'position'): (done: number, of: number) => void {
  let lastMs = performance.now();
  return (done, of) => {
    if (performance.now() - lastMs < EVERY_MS) return;
    lastMs = performance.now();
    note(`${doing}: ${unit} ${done} of ${of} (${Math.floor((100 * done) / Math.max(of, 1))}%)`);
  };
}
