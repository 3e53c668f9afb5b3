import type { ReactNode } from 'react';
import { Button, Field, useWork } from '../ui/actions.js';

const MOST_PIXELS = 2000;

/** Drawn anew, it is sure to be an image, of a size that providers take, and has none of the file's metadata. */
function pngOf(source: CanvasImageSource, width: number, height: number): string {
  const scale = Math.min(1, MOST_PIXELS / Math.max(width, height));
  const size = { width: Math.ceil(width * scale), height: Math.ceil(height * scale) };
  const canvas = Object.assign(document.createElement('canvas'), size);
  canvas.getContext('2d')?.drawImage(source, 0, 0, size.width, size.height);
  return canvas.toDataURL('image/png');
}

export async function upload(file: File): Promise<string> {
  const image = await createImageBitmap(file).catch(() => Promise.reject(new Error(`${file.name} is not an image`)));
  return pngOf(image, image.width, image.height);
}

async function capture(): Promise<string> {
  const stream = await navigator.mediaDevices.getDisplayMedia();
  try {
    const video = Object.assign(document.createElement('video'), { srcObject: stream, muted: true });
    await video.play();
    return pngOf(video, video.videoWidth, video.videoHeight);
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

export function Screenshot({ value, set }: { value: string | undefined; set: (image?: string) => void }): ReactNode {
  const [, run] = useWork();
  const take = ({ target }: { target: HTMLInputElement }): void => {
    const [file] = target.files ?? [];
    if (file) void run(() => upload(file).then(set)).then(() => (target.value = ''));
  };
  return (
    <div className="screenshot">
      <Field label="Screenshot" type="file" accept="image/*" onChange={take} />
      {'getDisplayMedia' in (navigator.mediaDevices ?? {}) && (
        <Button run={() => capture().then(set)}>Capture the screen</Button>
      )}
      {value && (
        <>
          <img src={value} alt="The screenshot" />
          <button type="button" onClick={() => set()}>
            Leave it out
          </button>
        </>
      )}
    </div>
  );
}
