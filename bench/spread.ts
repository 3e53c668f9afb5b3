export function spread(times: number[]): { p50Ms: number; p99Ms: number } {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share: number): number => Number(sorted[Math.ceil(share * sorted.length) - 1]?.toFixed(1));
  return { p50Ms: at(0.5), p99Ms: at(0.99) };
}
