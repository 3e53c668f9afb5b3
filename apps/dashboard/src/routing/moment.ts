// Hooks for the moment that the dashboard shows. That is the present, unless the address rewinds it with `at`.

import { useClockMs } from '../state/clock.js';
import { useRoute } from './route.js';

/** The past time that is shown, in the form that queries take as `at`. It is undefined in the present. */
export function usePastTime(): string | undefined {
  return useRoute().params.at;
}

export function useIsPast(): boolean {
  return usePastTime() !== undefined;
}

/** The time that is shown, past or present. In the present it advances each second. */
export function useShownTimeMs(): number {
  const at = usePastTime();
  const nowMs = useClockMs();
  return at ? Date.parse(at) : nowMs;
}
