import { Cell, useCell } from '../live/cell.js';

/** The usual longest pause between the two clicks of a double click. */
export const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PX = 8;

/** Where the pointer pressed a button a moment ago. Another button may have moved there since. */
const recentPress = new Cell<{ x: number; y: number } | undefined>(undefined);
let timer: number | undefined;

/** Whether a click now would be the second half of a double click. Buttons are disabled for that moment. */
export function useIsMidDoubleClick(): boolean {
  return useCell(recentPress) !== undefined;
}

export function notePress({ detail, clientX, clientY }: { detail: number; clientX: number; clientY: number }): void {
  const isByKeyboard = detail === 0;
  if (isByKeyboard) return;
  recentPress.set({ x: clientX, y: clientY });
  clearTimeout(timer);
  timer = window.setTimeout(() => recentPress.set(undefined), DOUBLE_CLICK_MS);
}

function isOnControl({ target }: Event): boolean {
  return target instanceof Element && target.closest('button, a') !== null;
}

// A person who moves the pointer on to another button means to press it.
addEventListener('pointermove', ({ clientX, clientY }) => {
  const press = recentPress.value;
  if (press && Math.hypot(clientX - press.x, clientY - press.y) > DOUBLE_CLICK_PX) recentPress.set(undefined);
});

// The browser counts clicks by the person's own setting, which may be slower than the usual one.
addEventListener(
  'click',
  (event) => {
    if (event.detail < 2 || !isOnControl(event)) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);

// A key that is held down would press the button again after its meaning has changed.
addEventListener('keydown', (event) => {
  if (event.repeat && event.key === 'Enter' && isOnControl(event)) event.preventDefault();
});
