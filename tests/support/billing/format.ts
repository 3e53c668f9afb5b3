/** What the stand-in has decided to reply, whichever API the request came in. */
export interface Outcome {
  id: string;
  model: string;
  /** The reply's text, as one string for each token. */
  words: string[];
  call: { name: string; input: object } | undefined;
  /** Whether the request's limit has cut the reply short. */
  isCut: boolean;
  inputTokens: number;
  cachedTokens: number;
  outputTokens: number;
  reasoningTokens: number;
}

/** One API of the stand-in provider: how its requests are read, what it refuses, and how its replies look. */
export interface Format<Body = never> {
  /** Its group, if any, is the model. */
  route: RegExp;
  limitOf(body: Body): number | undefined;
  /** Why the real service would answer 400, if it would. */
  faultOf(body: Body, model: string): string | undefined;
  whole(outcome: Outcome, body: Body): object;
  /** A stream's frames. The stand-in sends each of `words` after a pause, and bills only those that it has sent. */
  stream(outcome: Outcome, body: Body): { opening: string[]; words: string[]; closing: string[] };
}
