import { Store, useStore } from './store.js';

const TICK_INTERVAL_MS = 1000;

const clockStore = new Store(Date.now());
setInterval(() => clockStore.set(Date.now()), TICK_INTERVAL_MS);

/** The real time, even while the dashboard shows the past. One timer updates it each second for all components. */
export function useClockMs(): number {
  return useStore(clockStore);
}
