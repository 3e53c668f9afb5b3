/** Writes a limit in bytes for an error message, as in "8 MiB". */
export function formatMiB(bytes: number): string {
  return `${bytes / 2 ** 20} MiB`;
}
