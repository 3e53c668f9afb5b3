/** `localhost`, an address of 127.0.0.0/8, or `[::1]`, each with an optional port. */
const LOOPBACK_HOST = /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d{1,5})?$/i;

/** Whether a host name or an address, with or without a port, can only mean this machine. */
export function isLoopback(address: string): boolean {
  return address === '::1' || LOOPBACK_HOST.test(address);
}
