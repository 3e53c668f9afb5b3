import { useRef, type ReactNode } from 'react';
import { textIn } from 'wakeline/browser';
import { Cell, useCell } from '../live/cell.js';
import { onSignOut } from '../live/session.js';
import { upload } from '../modes/screenshot.js';

const attached = new Cell(new Map<string, File[]>());
onSignOut(() => attached.set(new Map()));

/** The files of a conversation's unsent message. They outlast a move to another page, but not a reload or a sign-out. */
export function useAttached(id: string): [chosen: File[], choose: (files: File[]) => void] {
  const chosen = useCell(attached).get(id) ?? [];
  const choose = (files: File[]): void => attached.set(new Map(attached.value).set(id, files));
  return [chosen, choose];
}

/** The `images` and `files` of a message. */
export async function attachmentsOf(
  chosen: File[],
): Promise<{ images: string[]; files: Record<'path' | 'content', string>[] }> {
  const isImage = ({ type }: File): boolean => type.startsWith('image/') && !type.includes('svg');
  const read = async (file: File): Promise<Record<'path' | 'content', string>> => {
    const content = textIn(new Uint8Array(await file.arrayBuffer()));
    if (content === undefined) throw new Error(`${file.name} is neither an image nor text in UTF-8 or UTF-16`);
    return { path: file.name, content };
  };
  return {
    images: await Promise.all(chosen.filter(isImage).map(upload)),
    files: await Promise.all(chosen.filter((file) => !isImage(file)).map(read)),
  };
}

export function Attach({ chosen, choose }: { chosen: File[]; choose: (files: File[]) => void }): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return chosen.length > 0 ? (
    <button type="button" title={chosen.map(({ name }) => name).join(', ')} onClick={() => choose([])}>
      Detach {chosen.length}
    </button>
  ) : (
    <>
      <input ref={input} type="file" multiple hidden onChange={({ target }) => choose([...(target.files ?? [])])} />
      <button type="button" onClick={() => input.current?.click()}>
        Attach
      </button>
    </>
  );
}
