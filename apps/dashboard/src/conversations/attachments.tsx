// The files that are attached to a message before it is sent.

import { useRef, type ReactNode } from 'react';
import { textIn } from 'wakeline/browser';
import { onSignOut } from '../api/session.js';
import { Store, useStore } from '../state/store.js';
import { readImageAsPng } from './images.js';

interface TextFile {
  path: string;
  content: string;
}

const filesByConversation = new Store(new Map<string, File[]>());
onSignOut(() => filesByConversation.set(new Map()));

/**
 * The files of a conversation's unsent message. They outlast a visit to another page, but not a reload or a sign-out.
 */
export function useAttachedFiles(conversationId: string): [files: File[], setFiles: (files: File[]) => void] {
  const files = useStore(filesByConversation).get(conversationId) ?? [];
  const setFiles = (newFiles: File[]): void => {
    filesByConversation.set(new Map(filesByConversation.value).set(conversationId, newFiles));
  };
  return [files, setFiles];
}

/** Opens the file picker. While files are attached, the button detaches them instead. */
export function AttachButton({ files, onChange }: { files: File[]; onChange: (files: File[]) => void }): ReactNode {
  const fileInput = useRef<HTMLInputElement>(null);
  if (files.length > 0) {
    return (
      <button type="button" title={files.map(({ name }) => name).join(', ')} onClick={() => onChange([])}>
        Detach {files.length}
      </button>
    );
  }
  return (
    <>
      <input
        ref={fileInput}
        type="file"
        multiple
        hidden
        onChange={({ target }) => onChange([...(target.files ?? [])])}
      />
      <button type="button" onClick={() => fileInput.current?.click()}>
        Attach
      </button>
    </>
  );
}

/** Reads the files into the fields `images` and `files` of the command that sends a message. */
export async function readAttachments(files: File[]): Promise<{ images: string[]; files: TextFile[] }> {
  const imageFiles = files.filter(isBitmapImage);
  const otherFiles = files.filter((file) => !isBitmapImage(file));
  return {
    images: await Promise.all(imageFiles.map(readImageAsPng)),
    files: await Promise.all(otherFiles.map(readTextFile)),
  };
}

/** An SVG is sent as text. */
function isBitmapImage({ type }: File): boolean {
  return type.startsWith('image/') && !type.includes('svg');
}

async function readTextFile(file: File): Promise<TextFile> {
  const content = textIn(new Uint8Array(await file.arrayBuffer()));
  if (content === undefined) throw new Error(`${file.name} is neither an image nor text in UTF-8 or UTF-16`);
  return { path: file.name, content };
}
