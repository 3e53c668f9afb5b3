// The short messages in the corner of the screen that report how an action ended.

import { useEffect, useState, type ReactNode } from 'react';
import { onSignOut } from '../api/session.js';
import { Store, useStore } from '../state/store.js';
import { Prose } from './text.js';
import { ToneIcon } from './tone.js';

const SUCCESS_BASE_MS = 5000;
const ERROR_BASE_MS = 10_000;
const READING_MS_PER_CHAR = 30;
const MAX_SHOWN_MS = 30_000;

interface Toast {
  id: number;
  text: string;
  isError: boolean;
}

const toastStore = new Store<Toast[]>([]);
let lastToastId = 0;
onSignOut(() => toastStore.set([]));

export function showToast(text: string): void {
  addToast(text, false);
}

export function showErrorToast(text: string): void {
  addToast(text, true);
}

/** The new toast replaces any toast that has the same text. */
function addToast(text: string, isError: boolean): void {
  lastToastId += 1;
  const others = toastStore.value.filter((toast) => toast.text !== text);
  toastStore.set([...others, { id: lastToastId, text, isError }]);
}

function dismissToast(id: number): void {
  toastStore.set(toastStore.value.filter((toast) => toast.id !== id));
}

/** Shows all current toasts. The shell renders this component once. */
export function Toasts(): ReactNode {
  const toasts = useStore(toastStore);
  return (
    <div className="toasts" role="log" aria-label="Outcomes">
      {toasts.map((toast) => (
        <ToastBox key={toast.id} toast={toast} />
      ))}
    </div>
  );
}

/** A toast disappears once there has been time to read it, but not while it has the pointer or the keyboard's focus. */
function ToastBox({ toast: { id, text, isError } }: { toast: Toast }): ReactNode {
  const [isBeingRead, setBeingRead] = useState(false);
  useEffect(() => {
    if (isBeingRead) return undefined;
    const baseMs = isError ? ERROR_BASE_MS : SUCCESS_BASE_MS;
    const shownMs = Math.min(baseMs + text.length * READING_MS_PER_CHAR, MAX_SHOWN_MS);
    const timer = setTimeout(() => dismissToast(id), shownMs);
    return () => clearTimeout(timer);
  }, [isBeingRead]);

  const stopTimer = (): void => setBeingRead(true);
  const restartTimer = (): void => setBeingRead(false);
  return (
    <div
      className="toast"
      onPointerMove={stopTimer}
      onPointerLeave={restartTimer}
      onFocus={stopTimer}
      onBlur={restartTimer}
    >
      <ToneIcon tone={isError ? 'bad' : 'good'} />
      <p tabIndex={0}>
        <Prose>{text}</Prose>
      </p>
      <button className="borderless" aria-label="Dismiss" onClick={() => dismissToast(id)}>
        ×
      </button>
    </div>
  );
}
