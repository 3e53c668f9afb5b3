/**
 * Sends one HTTP request. `HttpTransport` is given such a function, so that Node and browsers can each use their own.
 */
export type SendHttpRequest = (url: string, request: HttpRequest) => Promise<HttpResponse>;

export interface HttpRequest {
  method?: string | undefined;
  headers: Record<string, string>;
  body?: string | undefined;
  signal: AbortSignal;
}

export interface HttpResponse {
  status: number;
  contentType: string;
  /** The text of the body, as it arrives. */
  chunks: AsyncIterable<string>;
}

export const sendWithFetch: SendHttpRequest = async (url, request) => {
  const response = await fetch(url, request);
  return {
    status: response.status,
    contentType: response.headers.get('content-type') ?? '',
    chunks: readChunks(response),
  };
};

/** This uses a reader, because not every browser can iterate over a stream. */
async function* readChunks({ body }: Response): AsyncGenerator<string> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  for (;;) {
    const { done, value } = await reader.read();
    if (done) return;
    yield value;
  }
}
