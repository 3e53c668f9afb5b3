import { MAX_CALL_TOKENS, type Demand } from '@wakeline/domain';

/** What a provider adds to any prompt, such as a chat template with a system message of its own. */
const FRAMING_TOKENS = 64;
/** What a provider adds to explain the use of tools. */
const TOOL_FRAMING_TOKENS = 1024;
/** The most that one image comes to. OpenAI's smallest models count far more tokens for an image than any others. */
const MAX_IMAGE_TOKENS = 8192;
const MAX_IMAGE_TOKENS_OF_MINI = 49_152;
const TYPICAL_IMAGE_TOKENS = 1000;

/** What a request's input consists of. */
export interface InputSize {
  /** The bytes of all its text, without the data of images and files. */
  textBytes: number;
  /** An estimate of that text's tokens. */
  textTokens: number;
  imageCount: number;
  hasTools: boolean;
}

/** No tokenizer makes more than one token of a byte, so a prompt's bytes bound its tokens for any model. */
export function inputDemandOf(model: string, size: InputSize): Pick<Demand, 'estimatedInputTokens' | 'maxInputTokens'> {
  const { textBytes, textTokens, imageCount, hasTools } = size;
  const imageTokens = model.includes('gpt-4o-mini') ? MAX_IMAGE_TOKENS_OF_MINI : MAX_IMAGE_TOKENS;
  const framingTokens = FRAMING_TOKENS + (hasTools ? TOOL_FRAMING_TOKENS : 0);
  return {
    estimatedInputTokens: Math.min(textTokens + imageCount * TYPICAL_IMAGE_TOKENS, MAX_CALL_TOKENS),
    maxInputTokens: Math.min(textBytes + imageCount * imageTokens + framingTokens, MAX_CALL_TOKENS),
  };
}
