import { useEffect, useId, useRef, useState, type ReactNode } from 'react';
import { Cell, useCell } from '../live/cell.js';
import { reloadAll } from '../live/load.js';
import { onSignOut } from '../live/session.js';
import { notePress, useIsMidDoubleClick } from './double-click.js';
import { notify } from './notices.js';
import { Callout } from './parts.js';
import { ErrorText, Prose } from './text.js';

export interface Question {
  text: string;
  /** The words on the button that says yes. */
  verb: string;
  /** The label of a field for an optional note. */
  note?: string | undefined;
  run: (note: string | undefined) => Promise<unknown>;
}

const asked = new Cell<Question | undefined>(undefined);
onSignOut(() => asked.set(undefined));

/** The work is fixed when the question is asked, so a yes applies to what the person saw, however the page changes. */
export function askToConfirm(question: Question): void {
  asked.set(question);
}

export function Confirmation(): ReactNode {
  const question = useCell(asked);
  return question && <Dialog question={question} />;
}

/** If the work fails, the dialog stays open with the error, so that the note is not lost. */
function Dialog({ question }: { question: Question }): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const [note, setNote] = useState('');
  const [isBusy, setBusy] = useState(false);
  const [error, setError] = useState<string>();
  const isBlocked = useIsMidDoubleClick() || isBusy;
  useEffect(() => {
    const close = (): void => dialog.current?.close();
    dialog.current?.showModal();
    addEventListener('hashchange', close);
    return () => removeEventListener('hashchange', close);
  }, []);

  const confirm = async (event: Parameters<typeof notePress>[0]): Promise<void> => {
    if (isBlocked) return;
    notePress(event);
    setBusy(true);
    try {
      await question.run(note.trim() || undefined);
      dialog.current?.close();
    } catch (failure) {
      if (dialog.current) setError((failure as Error).message);
      else notify((failure as Error).message, true);
    } finally {
      setBusy(false);
      reloadAll();
    }
  };
  const goBack = (): void => {
    if (!isBlocked) dialog.current?.close();
  };
  return (
    <dialog ref={dialog} className="card" aria-labelledby={titleId} onClose={() => asked.set(undefined)}>
      <div className="form">
        <p id={titleId} className="lead text">
          <Prose>{question.text}</Prose>
        </p>
        {question.note && (
          <label className="field">
            <span>{question.note} (optional)</span>
            <textarea rows={3} value={note} onChange={({ target }) => setNote(target.value)} />
          </label>
        )}
        <div role="alert">
          {error && (
            <Callout tone="bad">
              <ErrorText>{error}</ErrorText>
            </Callout>
          )}
        </div>
        <div className="actions">
          <button aria-disabled={isBlocked} onClick={goBack}>
            Go back
          </button>
          <button className="primary" aria-disabled={isBlocked} aria-busy={isBusy} onClick={(e) => void confirm(e)}>
            {question.verb}
          </button>
        </div>
      </div>
    </dialog>
  );
}
