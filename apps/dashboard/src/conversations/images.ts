// Prepares images for a model. Each image is drawn again as a PNG data URL. That ensures that it is an image,
// gives it a size that providers accept, and drops the original file's metadata.

const MAX_SIDE_PX = 2000;

export async function readImageAsPng(file: File): Promise<string> {
  const image = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name} is not an image`);
  });
  return drawAsPng(image, image.width, image.height);
}

/** Has the browser ask which screen or window to share, and takes one frame of it. */
export async function captureScreenAsPng(): Promise<string> {
  const stream = await navigator.mediaDevices.getDisplayMedia();
  try {
    const video = document.createElement('video');
    video.srcObject = stream;
    video.muted = true;
    await video.play();
    return drawAsPng(video, video.videoWidth, video.videoHeight);
  } finally {
    for (const track of stream.getTracks()) track.stop();
  }
}

function drawAsPng(source: CanvasImageSource, width: number, height: number): string {
  const scale = Math.min(1, MAX_SIDE_PX / Math.max(width, height));
  const canvas = document.createElement('canvas');
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);

  canvas.getContext('2d')?.drawImage(source, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL('image/png');
}
