import { useState, type ComponentProps, type ReactNode } from 'react';
import type { Role } from 'wakeline/browser';
import { reloadAll } from '../live/load.js';
import { useMay } from '../live/session.js';
import { notify } from './notices.js';

/** Runs work one at a time, says why it failed, and has the page read what it changed. */
export function useWork(): [busy: boolean, run: (work: () => Promise<unknown>) => Promise<boolean>] {
  const [busy, setBusy] = useState(false);
  const run = async (work: () => Promise<unknown>): Promise<boolean> => {
    if (busy) return false;
    setBusy(true);
    try {
      await work();
      return true;
    } catch (error) {
      notify((error as Error).message, true);
      return false;
    } finally {
      setBusy(false);
      reloadAll();
    }
  };
  return [busy, run];
}

type ButtonProps = Omit<ComponentProps<'button'>, 'onClick'> & {
  run: () => Promise<unknown>;
  confirm?: string | undefined;
};

/** A button for work that changes nothing, such as a download. */
export function Button({ run: work, confirm: question, ...props }: ButtonProps): ReactNode {
  const [busy, run] = useWork();
  const press = (): void => void ((!question || confirm(question)) && run(work));
  return <button type="button" aria-busy={busy} onClick={press} {...props} />;
}

/** Its children are there only in the present, and only for a caller with the role. */
export function May({ need, children }: { need?: Role | undefined; children: ReactNode }): ReactNode {
  return useMay(need) && children;
}

export function Action({ need, ...props }: ButtonProps & { need?: Role }): ReactNode {
  return useMay(need) && <Button {...props} />;
}

export type Fields = (name: string) => string;

interface FormProps {
  label: string;
  /** `field` gives a text without the space around it. What was typed stays if this fails. */
  submit: (field: Fields, data: FormData) => Promise<unknown>;
  need?: Role;
  keep?: boolean;
  className?: string;
  children: ReactNode;
}

export function Form({ label, submit, need, keep, className = 'form', children }: FormProps): ReactNode {
  const [busy, run] = useWork();
  const send = async (form: HTMLFormElement): Promise<void> => {
    const data = new FormData(form);
    if ((await run(() => submit((name) => ((data.get(name) as string | null) ?? '').trim(), data))) && !keep)
      form.reset();
  };
  return (
    <May need={need}>
      <form
        {...{ className, 'aria-label': label, 'aria-busy': busy }}
        onSubmit={(event) => (event.preventDefault(), void send(event.currentTarget))}
      >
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
