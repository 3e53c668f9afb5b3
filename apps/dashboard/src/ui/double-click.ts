// Keeps a double click, or a key that is held down, from pressing two buttons. Pages update live, so the first click
// can replace its button with another, such as "Start" with "Stop", before the second click arrives.

import { Store, useStore } from '../state/store.js';

/** The usual longest pause between the two clicks of a double click. */
export const DOUBLE_CLICK_MS = 500;
const MAX_DOUBLE_CLICK_DISTANCE_PX = 8;

/** What this file needs of a click event. `detail` is the browser's count of clicks in a row. */
export interface ClickDetails {
  detail: number;
  clientX: number;
  clientY: number;
}

/** Where the pointer clicked a button a moment ago. */
const recentClick = new Store<{ x: number; y: number } | undefined>(undefined);
let expiryTimer: number | undefined;

/** Whether a click now would be the second half of a double click. Buttons are disabled for that moment. */
export function useIsMidDoubleClick(): boolean {
  return useStore(recentClick) !== undefined;
}

export function isKeyboardClick({ detail }: ClickDetails): boolean {
  return detail === 0;
}

/** Starts the moment in which another click counts as the second half of a double click. */
export function recordClick(click: ClickDetails): void {
  if (isKeyboardClick(click)) return;

  recentClick.set({ x: click.clientX, y: click.clientY });
  clearTimeout(expiryTimer);
  expiryTimer = window.setTimeout(() => recentClick.set(undefined), DOUBLE_CLICK_MS);
}

function isOnButtonOrLink({ target }: Event): boolean {
  return target instanceof Element && target.closest('button, a') !== null;
}

// A person who moves the pointer to another button means to press that button.
addEventListener('pointermove', ({ clientX, clientY }) => {
  const click = recentClick.value;
  if (!click) return;
  const distancePx = Math.hypot(clientX - click.x, clientY - click.y);
  if (distancePx > MAX_DOUBLE_CLICK_DISTANCE_PX) recentClick.set(undefined);
});

// The browser counts clicks by the person's own double-click setting, which may be slower than DOUBLE_CLICK_MS.
addEventListener(
  'click',
  (event) => {
    if (event.detail < 2 || !isOnButtonOrLink(event)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// A key that is held down would press the button again after the button's meaning has changed.
addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && isOnButtonOrLink(event)) event.preventDefault();
});
