/** The browser gives no sign when it has read the file, so the file's URL is kept for this long. */
const URL_LIFETIME_MS = 60_000;

/** Joins the chunks into a file, and has the browser save it. */
export async function downloadFile(fileName: string, chunks: AsyncIterable<string> | string[]): Promise<void> {
  // The browser may keep a blob's bytes on disk, so a long export does not fill the page's memory.
  const blobs: Blob[] = [];
  for await (const chunk of chunks) blobs.push(new Blob([chunk]));
  const url = URL.createObjectURL(new Blob(blobs, { type: 'application/octet-stream' }));

  const link = document.createElement('a');
  link.href = url;
  link.download = fileName;
  link.click();
  setTimeout(() => URL.revokeObjectURL(url), URL_LIFETIME_MS);
}
