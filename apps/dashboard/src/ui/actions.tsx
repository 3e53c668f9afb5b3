import { useRef, useState, type ComponentProps, type MouseEvent, type ReactNode, type SyntheticEvent } from 'react';
import { reloadAll } from '../live/load.js';
import { useMay, type Need } from '../live/session.js';
import { askToConfirm } from './confirmation.js';
import { DOUBLE_CLICK_MS, notePress, useIsMidDoubleClick } from './double-click.js';
import { notify } from './notices.js';

/** Runs work one at a time, says why it failed, and has the page read what it changed. */
export function useWork(): [busy: boolean, run: (work: () => Promise<unknown>) => Promise<boolean>] {
  const [busy, setBusy] = useState(false);
  // State changes only with the next render, and a second press may come before that.
  const isRunning = useRef(false);
  const run = async (work: () => Promise<unknown>): Promise<boolean> => {
    if (isRunning.current) return false;
    isRunning.current = true;
    setBusy(true);
    try {
      await work();
      return true;
    } catch (error) {
      notify((error as Error).message, true);
      return false;
    } finally {
      isRunning.current = false;
      setBusy(false);
      reloadAll();
    }
  };
  return [busy, run];
}

type ButtonProps = Omit<ComponentProps<'button'>, 'onClick'> & {
  /** It gets the note that was typed into the confirmation, if any. */
  run: (note: string | undefined) => Promise<unknown>;
  /** A question to ask first. */
  confirm?: string | undefined;
  /** The label of a field for an optional note, under that question. */
  note?: string | undefined;
};

/** A button that a double click presses once. By itself it is for work that changes nothing, such as a download. */
export function Button({ run: work, confirm: text, note, ...props }: ButtonProps): ReactNode {
  const [busy, run] = useWork();
  const isMidDoubleClick = useIsMidDoubleClick();
  const keyPressedAtMs = useRef(-Infinity);
  const press = (event: MouseEvent<HTMLButtonElement>): void => {
    const isByKeyboard = event.detail === 0;
    const msSinceKeyPress = event.timeStamp - keyPressedAtMs.current;
    const isRepeat = isByKeyboard ? msSinceKeyPress < DOUBLE_CLICK_MS : isMidDoubleClick;
    if (busy || isRepeat) return;
    if (isByKeyboard) keyPressedAtMs.current = event.timeStamp;
    notePress(event);
    if (text) askToConfirm({ text, note, verb: event.currentTarget.textContent.trim(), run: work });
    else void run(() => work(undefined));
  };
  return <button type="button" aria-busy={busy} aria-disabled={busy || isMidDoubleClick} onClick={press} {...props} />;
}

/** Its children are there only in the present, and only for a caller who may give the command, such as `run.cancel`. */
export function May({ need, children }: { need: Need; children: ReactNode }): ReactNode {
  return useMay(need) && children;
}

export function Action({ need, ...props }: ButtonProps & { need: Need }): ReactNode {
  return useMay(need) && <Button {...props} />;
}

export type Fields = (name: string) => string;

interface FormProps {
  label: string;
  /** `field` gives a text without the space around it. What was typed stays if this fails. */
  submit: (field: Fields, data: FormData) => Promise<unknown>;
  need: Need;
  /** Leaves the fields as they are after a success. */
  keep?: boolean;
  className?: string;
  children: ReactNode;
}

export function Form({ label, submit, need, keep, className = 'form', children }: FormProps): ReactNode {
  const [busy, run] = useWork();
  const send = async (event: SyntheticEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    const form = event.currentTarget;
    const data = new FormData(form);
    const field: Fields = (name) => ((data.get(name) as string | null) ?? '').trim();
    const hasSucceeded = await run(() => submit(field, data));
    if (hasSucceeded && !keep) form.reset();
  };
  return (
    <May need={need}>
      <form className={className} aria-label={label} aria-busy={busy} onSubmit={(event) => void send(event)}>
        {children}
      </form>
    </May>
  );
}

export function Field({ label, children, ...input }: ComponentProps<'input'> & { label: string }): ReactNode {
  return (
    <label className={input.type === 'checkbox' ? 'check' : 'field'}>
      <span>{label}</span>
      {children ?? <input autoComplete="off" {...input} />}
    </label>
  );
}

export async function download(name: string, parts: AsyncIterable<string> | string[]): Promise<void> {
  // A blob's bytes are the browser's to keep on disk, so a long export does not fill the page's memory.
  const blobs: Blob[] = [];
  for await (const part of parts) blobs.push(new Blob([part]));
  const url = URL.createObjectURL(new Blob(blobs, { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href: url, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(url), 60_000);
}
