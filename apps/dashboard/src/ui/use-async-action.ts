import { useRef, useState } from 'react';
import { reloadAllQueries } from '../api/live-query.js';
import { showErrorToast } from './toasts.js';

interface AsyncAction {
  isBusy: boolean;
  /** Runs the action, unless another is still running. Resolves to whether the action ran and succeeded. */
  perform: (action: () => Promise<unknown>) => Promise<boolean>;
}

/**
 * Runs the actions of a button or a form, one at a time. A failure is shown as a toast.
 * Afterwards every query reads again, so that the page shows what the action changed.
 */
export function useAsyncAction(): AsyncAction {
  const [isBusy, setBusy] = useState(false);
  // State changes only with the next render, and a second press may come before that render.
  const isRunning = useRef(false);

  const perform = async (action: () => Promise<unknown>): Promise<boolean> => {
    if (isRunning.current) return false;
    isRunning.current = true;
    setBusy(true);
    try {
      await action();
      return true;
    } catch (error) {
      showErrorToast((error as Error).message);
      return false;
    } finally {
      isRunning.current = false;
      setBusy(false);
      reloadAllQueries();
    }
  };
  return { isBusy, perform };
}
