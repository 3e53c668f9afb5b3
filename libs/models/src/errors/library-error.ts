const MAX_CHAIN_LENGTH = 5;
/** The names of the AI SDK's errors for a chunk of a stream that it could not parse. */
const PARSE_ERROR_NAME = /^AI_(JSONParse|TypeValidation)Error$/;

/** What a model provider's library throws: one of its errors, or a bare object that it passes on from a stream. */
export interface LibraryError {
  name?: string;
  message?: unknown;
  stack?: unknown;
  cause?: unknown;
  code?: unknown;
  type?: unknown;
  statusCode?: number;
  /** The response's body, if the library could parse it. */
  data?: unknown;
  responseBody?: string;
  responseHeaders?: Record<string, string>;
}

/** An error and its causes, outermost first. */
export function causeChainOf(error: unknown): LibraryError[] {
  const chain: LibraryError[] = [];
  let current = error;
  while (current !== undefined && current !== null && chain.length < MAX_CHAIN_LENGTH) {
    const link: LibraryError = typeof current === 'object' ? current : { message: current };
    chain.push(link);
    current = link.cause;
  }
  return chain;
}

/** The most useful text in an error, or ''. The text is not redacted, so it may hold a key or a part of the prompt. */
export function textOfError({ name = '', message, code, data, responseBody }: LibraryError): string {
  // The message of a parse error quotes the whole chunk, which is part of a reply and must stay out of logs.
  if (PARSE_ERROR_NAME.test(name)) return 'It sent a response that could not be parsed';

  // With no `data`, the library didn't understand the body, and its message is only the name of the HTTP status.
  if (data === undefined && responseBody?.trim() && !isHtml(responseBody)) return responseBody;

  return [message, code].find((text): text is string => typeof text === 'string' && text !== '') ?? '';
}

function isHtml(body: string): boolean {
  return body.trim().startsWith('<');
}
