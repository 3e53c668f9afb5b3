import { readFileSync, statSync } from 'node:fs';
import { LIMITS, readImage, WakelineError, whyUnreadable } from '@wakeline/domain';
import { textIn } from '@wakeline/sdk';

export interface ContextFile {
  path: string;
  content: string;
}

function read<T>(path: string, convert: (bytes: Buffer) => T): T {
  try {
    if (statSync(path).size > LIMITS.httpBytes) throw new Error(`it is over ${LIMITS.httpBytes / 2 ** 20} MiB`);
    return convert(readFileSync(path));
  } catch (error) {
    throw new WakelineError('validation', `Can't use ${path}: ${whyUnreadable(error)}`);
  }
}

/** As a data URL. */
export function imageAt(path: string): string {
  return read(path, (bytes) => {
    const image = readImage(bytes.toString('base64'));
    if (!image) throw new Error('it is not a PNG, JPEG, GIF or WebP image');
    return `data:${image.mediaType};base64,${image.data}`;
  });
}

export function fileAt(path: string): ContextFile {
  return read(path, (bytes) => {
    const content = textIn(bytes);
    if (content === undefined) throw new Error('it is not text in UTF-8 or UTF-16');
    return { path, content };
  });
}
