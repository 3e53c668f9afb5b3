import { estimateTokens, type Message } from '@wakeline/domain';

/** What a message costs besides its content. */
export const MESSAGE_OVERHEAD_TOKENS = 4;
const TOKENS_PER_IMAGE = 1500;

/** Estimates how many model tokens a stored message takes up in a prompt, not counting its reasoning. */
export function tokensOfMessage({ text, images = [], files = [], calls = [] }: Message): number {
  const fileTexts = files.flatMap(({ path, content }) => [path, content]);
  const callInputs = calls.map(({ input }) => input);
  const textTokens = [text, ...fileTexts, ...callInputs].reduce((sum, part) => sum + estimateTokens(part), 0);
  return MESSAGE_OVERHEAD_TOKENS + TOKENS_PER_IMAGE * images.length + textTokens;
}
