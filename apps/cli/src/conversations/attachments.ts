// Reads the local images and text files that a user attaches to a message.
import { readFileSync, statSync } from 'node:fs';
import { LIMITS, readImage, WakelineError, whyUnreadable } from '@wakeline/domain';
import { textIn } from '@wakeline/sdk';

const MIB = 2 ** 20;

/** A text file that goes to the model as context. */
export interface ContextFile {
  path: string;
  content: string;
}

export function readImageAsDataUrl(path: string): string {
  return readAttachment(path, (bytes) => {
    const image = readImage(bytes.toString('base64'));
    if (!image) throw new Error('it is not a PNG, JPEG, GIF or WebP image');
    return `data:${image.mediaType};base64,${image.data}`;
  });
}

export function readContextFile(path: string): ContextFile {
  return readAttachment(path, (bytes) => {
    const content = textIn(bytes);
    if (content === undefined) throw new Error('it is not text in UTF-8 or UTF-16');
    return { path, content };
  });
}

/** Refuses a file that is too large for a request before reading it. Any error is reported with the file's path. */
function readAttachment<T>(path: string, convert: (bytes: Buffer) => T): T {
  try {
    if (statSync(path).size > LIMITS.httpBytes) throw new Error(`it is over ${LIMITS.httpBytes / MIB} MiB`);
    return convert(readFileSync(path));
  } catch (error) {
    throw new WakelineError('validation', `Can't use ${path}: ${whyUnreadable(error)}`);
  }
}
