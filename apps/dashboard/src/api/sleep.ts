/** Resolves after this many milliseconds. Loops use it to pause between requests. */
export function sleep(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
