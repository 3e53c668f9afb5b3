const LOOPBACK = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?$/i;

/** Takes a host, with or without its port. */
export function isLoopback(address: string): boolean {
  return address === '::1' || LOOPBACK.test(address);
}
