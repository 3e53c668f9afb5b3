// The statistics that the benchmarks print.

/** The median and the 99th percentile of some durations, to a tenth of a millisecond. */
export function percentilesOf(timesMs: number[]): { p50Ms: number; p99Ms: number } {
  const sorted = timesMs.toSorted((a, b) => a - b);
  return { p50Ms: roundTo(1, quantileOf(sorted, 0.5)), p99Ms: roundTo(1, quantileOf(sorted, 0.99)) };
}

/** The nearest-rank quantile of sorted values, or NaN if there are no values. */
export function quantileOf(sorted: ArrayLike<number>, fraction: number): number {
  return sorted[Math.ceil(fraction * sorted.length) - 1] ?? NaN;
}

/** Of an even number of values, this gives the higher of the middle two. */
export function medianOf(values: number[]): number {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? NaN;
}

export function roundTo(decimals: number, value: number): number {
  return Number(value.toFixed(decimals));
}
