import { WakelineError } from '@wakeline/domain';
import { wakelineUrlOf } from '../client/client.js';

/** The model proxy's address. Unless one is given or set, it is Wakeline's own, as it is for `wakeline dev`. */
export function proxyUrlOf({ proxyUrl, url }: { proxyUrl?: string | undefined; url?: string | undefined }): string {
  const address = (proxyUrl ?? process.env.WAKELINE_PROXY_URL)?.trim() || wakelineUrlOf(url);
  if (/^https?:\/\//i.test(address) && URL.canParse(address)) return address.replace(/(\/proxy)?\/*$/, '');
  const advice = 'set WAKELINE_PROXY_URL to one such as http://127.0.0.1:7420';
  throw new WakelineError('validation', `The model proxy needs an HTTP address; ${advice}`);
}
