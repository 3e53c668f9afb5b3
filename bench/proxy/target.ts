// What `npm run bench:proxy` needs of each system that it measures.

/** The stand-in keeps a stream open if its prompt has this text. */
export const HOLD_OPEN = 'hold-open';

/** An OpenAI-compatible API. `url` ends in `/v1`. */
export interface Endpoint {
  url: string;
  key: string;
}

export interface Bill {
  calls: number;
  costUsd: number;
}

/** A proxy in front of the stand-in. */
export interface Target {
  /** One for each of its processes. The clients are spread evenly over them. */
  endpoints: Endpoint[];
  /** The calls that the proxy has recorded in full so far, and their cost. */
  readRecords(): Promise<Bill>;
  /** Throws unless the proxy's budget has counted these calls. */
  checkBudget(bill: Bill): Promise<void>;
}

/** Sums of dollars are floats, so they count as equal within a millionth of a dollar. */
export function isSameUsd(a: number, b: number): boolean {
  return Math.abs(a - b) < 1e-6;
}
