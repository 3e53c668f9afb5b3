import { outboundFetch } from '@wakeline/worker';

const REQUEST_TIMEOUT_MS = 30_000;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

/**
 * Creates Bedrock's source of credentials for a worker that has no AWS keys of its own. The source is the AWS SDK's
 * default chain: profiles, SSO, web identity, and the role of a container or an instance.
 *
 * Nothing is looked up until the returned function is called. The SDK caches the credentials, and renews them before
 * they expire. `onSecret` gets each secret that is found, so that the secret can be redacted from errors.
 */
export async function createAwsChain(
  region: string,
  onSecret: (secret: string) => void,
): Promise<() => Promise<AwsCredentials>> {
  const { defaultProvider } = await import('@aws-sdk/credential-provider-node');
  const { FetchHttpHandler } = await import('@smithy/fetch-http-handler');

  // This handler takes the requests to STS and SSO through any proxy. The metadata services are always called directly.
  const requestHandler = new FetchHttpHandler({ customFetch: fetchForAws, requestTimeout: REQUEST_TIMEOUT_MS });
  const findCredentials = defaultProvider({
    clientConfig: { requestHandler },
    parentClientConfig: { region },
    // Without this, a profile that is added while the worker runs would never be found.
    ignoreCache: true,
  });

  return async () => {
    const credentials = await findCredentials();
    onSecret(credentials.secretAccessKey);
    if (credentials.sessionToken) onSecret(credentials.sessionToken);
    return credentials;
  };
}

/** Node 20's `fetch` adds a content-length to the one that the SDK has set, and the doubled header is refused. */
const fetchForAws: typeof fetch = (request) => {
  if (request instanceof Request) request.headers.delete('content-length');
  return outboundFetch(request);
};
