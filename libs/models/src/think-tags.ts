const OPEN = '<think>';
const CLOSE = '</think>';

export interface Split {
  reasoning: string;
  answer: string;
}

/**
 * Separates a leading `<think>…</think>` from the answer while a reply streams. Servers with no parser for their
 * model's reasoning leave it in the text like that. A tag may be split among chunks.
 */
export class ThinkTagSplitter {
  private state: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start';
  /** Space at the start of the reply, which is part of the answer unless a tag follows it. */
  private space = '';
  /** Text that may be the beginning of a tag. */
  private held = '';

  take(delta: string): Split {
    const text = this.held + delta;
    this.held = '';
    switch (this.state) {
      case 'start':
        return this.atStart(text);
      case 'thinking':
        return this.inThinking(text);
      case 'after-thinking':
        if (text.trim()) this.state = 'answer';
        return { reasoning: '', answer: text.trimStart() };
      case 'answer':
        return { reasoning: '', answer: text };
    }
  }

  /** What was held back when the reply ended. Thinking that was never closed is no answer. */
  end(): Split {
    if (this.state === 'start') return { reasoning: '', answer: this.space + this.held };
    return { reasoning: this.held, answer: '' };
  }

  private atStart(text: string): Split {
    // Models put a line break before the tag, so plain spaces are not made to wait for one.
    if (!this.space && /^ +$/.test(text)) return { reasoning: '', answer: text };
    const trimmed = text.trimStart();
    this.space += text.slice(0, text.length - trimmed.length);
    if (trimmed.startsWith(OPEN)) {
      this.state = 'thinking';
      return this.inThinking(trimmed.slice(OPEN.length));
    }
    if (OPEN.startsWith(trimmed)) {
      this.held = trimmed;
      return { reasoning: '', answer: '' };
    }
    this.state = 'answer';
    return { reasoning: '', answer: this.space + trimmed };
  }

  private inThinking(text: string): Split {
    const end = text.indexOf(CLOSE);
    if (end >= 0) {
      this.state = 'after-thinking';
      return { reasoning: text.slice(0, end), answer: this.take(text.slice(end + CLOSE.length)).answer };
    }
    const tail = text.slice(Math.max(0, text.lastIndexOf('<')));
    this.held = CLOSE.startsWith(tail) ? tail : '';
    return { reasoning: text.slice(0, text.length - this.held.length), answer: '' };
  }
}
