import type { LanguageModelV3Message } from '@ai-sdk/provider';

/** The text of one message of a prompt, including tool calls' inputs and results. Reasoning and files are left out. */
export function textOfMessage({ content }: LanguageModelV3Message): string {
  if (typeof content === 'string') return content;

  const texts = content.flatMap((part) => {
    switch (part.type) {
      case 'text':
        return part.text;
      case 'tool-call':
        return JSON.stringify(part.input);
      case 'tool-result':
        return 'value' in part.output && typeof part.output.value === 'string' ? part.output.value : [];
      default:
        return [];
    }
  });
  return texts.join('\n');
}

/** The texts of the reasoning that a message sends back to the model. */
export function reasoningOfMessage({ content }: LanguageModelV3Message): string[] {
  if (typeof content === 'string') return [];
  return content.flatMap((part) => (part.type === 'reasoning' ? part.text : []));
}
