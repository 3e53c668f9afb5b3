// The dialog that asks a person to confirm an action before it runs.

import { useEffect, useId, useRef, useState, type ReactNode, type RefObject } from 'react';
import { reloadAllQueries } from '../api/live-query.js';
import { onSignOut } from '../api/session.js';
import { Store, useStore } from '../state/store.js';
import { ErrorCallout } from './callout.js';
import { recordClick, useIsMidDoubleClick, type ClickDetails } from './double-click.js';
import { Field } from './field.js';
import { Prose } from './text.js';
import { showErrorToast } from './toasts.js';

interface ConfirmationRequest {
  /** The question. */
  text: string;
  /** The words on the button that says yes. */
  confirmLabel: string;
  /** The label of a field for an optional note. Without a label there is no field. */
  noteLabel?: string | undefined;
  onConfirm: (note: string | undefined) => Promise<unknown>;
}

const openRequest = new Store<ConfirmationRequest | undefined>(undefined);
onSignOut(() => openRequest.set(undefined));

/**
 * Opens the dialog.
 * The action is captured now, so a yes applies to what the person saw, however the page changes meanwhile.
 */
export function askToConfirm(request: ConfirmationRequest): void {
  openRequest.set(request);
}

/** Shows the dialog while a request is open. The shell renders this component once. */
export function ConfirmationHost(): ReactNode {
  const request = useStore(openRequest);
  return request && <ConfirmationDialog request={request} />;
}

function ConfirmationDialog({ request }: { request: ConfirmationRequest }): ReactNode {
  const dialog = useModalDialog();
  const titleId = useId();
  const [note, setNote] = useState('');
  const [isBusy, setBusy] = useState(false);
  const [errorMessage, setErrorMessage] = useState<string>();
  const isMidDoubleClick = useIsMidDoubleClick();
  const isDisabled = isMidDoubleClick || isBusy;

  const confirm = async (click: ClickDetails): Promise<void> => {
    if (isDisabled) return;
    recordClick(click);
    setBusy(true);
    try {
      await request.onConfirm(note.trim() || undefined);
      dialog.current?.close();
    } catch (error) {
      // The dialog stays open with the error, so that the note is not lost.
      // If it has closed already, a toast reports it.
      const { message } = error as Error;
      if (dialog.current) setErrorMessage(message);
      else showErrorToast(message);
    } finally {
      setBusy(false);
      reloadAllQueries();
    }
  };
  const cancel = (): void => {
    if (!isDisabled) dialog.current?.close();
  };

  return (
    <dialog ref={dialog} className="card" aria-labelledby={titleId} onClose={() => openRequest.set(undefined)}>
      <div className="form">
        <p id={titleId} className="lead text">
          <Prose>{request.text}</Prose>
        </p>
        {request.noteLabel && (
          <Field label={`${request.noteLabel} (optional)`}>
            <textarea rows={3} value={note} onChange={({ target }) => setNote(target.value)} />
          </Field>
        )}
        <div role="alert">{errorMessage && <ErrorCallout>{errorMessage}</ErrorCallout>}</div>
        <div className="actions">
          <button aria-disabled={isDisabled} onClick={cancel}>
            Go back
          </button>
          <button
            className="primary"
            aria-disabled={isDisabled}
            aria-busy={isBusy}
            onClick={(click) => void confirm(click)}
          >
            {request.confirmLabel}
          </button>
        </div>
      </div>
    </dialog>
  );
}

/** A ref for a `<dialog>` that opens as a modal when it mounts, and closes when the person goes to another page. */
function useModalDialog(): RefObject<HTMLDialogElement | null> {
  const dialog = useRef<HTMLDialogElement>(null);
  useEffect(() => {
    const close = (): void => dialog.current?.close();
    dialog.current?.showModal();
    addEventListener('hashchange', close);
    return () => removeEventListener('hashchange', close);
  }, []);
  return dialog;
}
