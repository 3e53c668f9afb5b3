import { outboundFetch } from '@wakeline/worker';

const TIMEOUT_MS = 30_000;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/**
 * The AWS SDK's own search for credentials: profiles, SSO, web identity, and the roles of a container or an instance.
 * Nothing is looked up before the result is called. It keeps what it finds, and renews that before it expires.
 */
export async function awsChain(
  region: string,
  onSecret: (secret: string) => void,
): Promise<() => Promise<AwsCredentials>> {
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const { FetchHttpHandler } = await import('@smithy/fetch-http-handler');
  // This takes the calls to STS and SSO through a proxy. The metadata services are always called directly.
  const requestHandler = new FetchHttpHandler({ customFetch: fetchForAws, requestTimeout: TIMEOUT_MS });
  const find = defaultProvider({
    clientConfig: { requestHandler },
    parentClientConfig: { region },
    // Without this, a profile that is added while the worker runs would never be found.
    ignoreCache: true,
  });
  return async () => {
    const credentials = await find();
    onSecret(credentials.secretAccessKey);
    if (credentials.sessionToken) onSecret(credentials.sessionToken);
    return credentials;
  };
}

/** Node 20's `fetch` adds the body's length to the one that the SDK has set, and the doubled header is refused. */
const fetchForAws: typeof fetch = (request) => {
  if (request instanceof Request) request.headers.delete('content-length');
  return outboundFetch(request);
};
