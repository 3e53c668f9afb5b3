/**
 * Runs work on each of the items, with at most `limit` at once. A free place goes to the first item that is ready. The
 * work returns whether the rest may go on. If it may not, this returns false at once, and leaves other work running.
 */
export function runConcurrently<Item>(
  items: readonly Item[],
  limit: number,
  work: (item: Item) => Promise<boolean>,
  isReady: (item: Item) => boolean = () => true,
): Promise<boolean> {
  const waiting = new Set(items);
  let runningCount = 0;

  return new Promise((resolve, reject) => {
    function startReadyItems(): void {
      for (const item of waiting) {
        if (runningCount === limit) return;
        if (!isReady(item)) continue;
        waiting.delete(item);
        runningCount++;
        work(item).then(onItemEnded, onItemThrew);
      }
      if (runningCount === 0) resolve(true);
    }

    function onItemEnded(mayContinue: boolean): void {
      runningCount--;
      if (mayContinue) return startReadyItems();
      waiting.clear();
      resolve(false);
    }

    function onItemThrew(error: Error): void {
      waiting.clear();
      reject(error);
    }

    startReadyItems();
  });
}
