const OPEN_TAG = '<think>';
const CLOSE_TAG = '</think>';

export interface SplitText {
  reasoning: string;
  answer: string;
}

/**
 * Separates a leading `<think>…</think>` from the answer while a model's reply streams. Servers that have no parser for
 * their model's reasoning leave it in the text like that. A tag may be split across chunks.
 */
export class ThinkTagSplitter {
  private state: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start';
  /** Whitespace at the start of the reply, which is part of the answer unless a tag follows it. */
  private leadingWhitespace = '';
  /** Text that is held back because it may be the beginning of a tag. */
  private partialTag = '';

  /** Takes the next chunk of the reply, and returns the text that is now known to be reasoning or answer. */
  push(delta: string): SplitText {
    const text = this.partialTag + delta;
    this.partialTag = '';

    switch (this.state) {
      case 'start':
        return this.splitAtStart(text);
      case 'thinking':
        return this.splitWhileThinking(text);
      case 'after-thinking':
        // The whitespace between the closing tag and the answer is dropped.
        if (text.trim()) this.state = 'answer';
        return { reasoning: '', answer: text.trimStart() };
      case 'answer':
        return { reasoning: '', answer: text };
    }
  }

  /** Returns what was still held back when the reply ended. Thinking that was never closed is not an answer. */
  flush(): SplitText {
    if (this.state === 'start') return { reasoning: '', answer: this.leadingWhitespace + this.partialTag };
    return { reasoning: this.partialTag, answer: '' };
  }

  private splitAtStart(text: string): SplitText {
    // What models put before the tag is a line break, so plain spaces are passed on without waiting for a tag.
    if (!this.leadingWhitespace && /^ +$/.test(text)) return { reasoning: '', answer: text };

    const trimmed = text.trimStart();
    this.leadingWhitespace += text.slice(0, text.length - trimmed.length);
    if (trimmed.startsWith(OPEN_TAG)) {
      this.state = 'thinking';
      return this.splitWhileThinking(trimmed.slice(OPEN_TAG.length));
    }
    if (OPEN_TAG.startsWith(trimmed)) {
      this.partialTag = trimmed;
      return { reasoning: '', answer: '' };
    }

    this.state = 'answer';
    return { reasoning: '', answer: this.leadingWhitespace + trimmed };
  }

  private splitWhileThinking(text: string): SplitText {
    const closeTagAt = text.indexOf(CLOSE_TAG);
    if (closeTagAt >= 0) {
      this.state = 'after-thinking';
      const { answer } = this.push(text.slice(closeTagAt + CLOSE_TAG.length));
      return { reasoning: text.slice(0, closeTagAt), answer };
    }

    const fromLastBracket = text.slice(Math.max(0, text.lastIndexOf('<')));
    this.partialTag = CLOSE_TAG.startsWith(fromLastBracket) ? fromLastBracket : '';
    return { reasoning: text.slice(0, text.length - this.partialTag.length), answer: '' };
  }
}
