export interface Outgoing {
  method?: string | undefined;
  headers: Record<string, string>;
  body?: string | undefined;
  signal: AbortSignal;
}

export interface Incoming {
  status: number;
  type: string;
  /** Its body, as it arrives. */
  texts: AsyncIterable<string>;
}

/** One HTTP request. */
export type Exchange = (url: string, request: Outgoing) => Promise<Incoming>;

export const byFetch: Exchange = async (url, request) => {
  const { status, headers, body } = await fetch(url, request);
  // Not every browser can iterate over a stream.
  async function* texts(): AsyncGenerator<string> {
    const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
    for (let text; (text = (await reader?.read())?.value) !== undefined;) yield text;
  }
  return { status, type: headers.get('content-type') ?? '', texts: texts() };
};
