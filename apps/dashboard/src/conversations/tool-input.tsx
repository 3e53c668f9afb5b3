import type { ReactNode } from 'react';
import { CodeBlock } from '../ui/text.js';

/** Values that are nested deeper than this are shown as JSON, since there is no width left to indent them. */
const MAX_DEPTH = 3;
const MAX_INLINE_CHARS = 100;

/**
 * A tool call's JSON input, laid out for reading.
 * Each argument is under its name, and each text is unescaped, as the tool will get it.
 */
export function ToolInput({ children: json }: { children: string }): ReactNode {
  try {
    return <div className="tool-input">{renderValue(JSON.parse(json), 0)}</div>;
  } catch {
    // A model can write an input that is not valid JSON.
    return <CodeBlock>{json}</CodeBlock>;
  }
}

function renderValue(value: unknown, depth: number): ReactNode {
  if (typeof value === 'string') return renderText(value);
  if (typeof value !== 'object' || value === null) return String(value);

  const entries = Object.entries(value);
  if (entries.length === 0) return <span className="muted">{depth === 0 ? 'no input' : 'none'}</span>;
  if (depth === MAX_DEPTH) return <CodeBlock>{JSON.stringify(value)}</CodeBlock>;

  if (Array.isArray(value)) {
    return (
      <div className="tool-values">
        {entries.map(([index, element]) => (
          <div key={index}>{renderValue(element, depth + 1)}</div>
        ))}
      </div>
    );
  }
  return (
    <dl>
      {entries.map(([name, member]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{renderValue(member, depth + 1)}</dd>
        </div>
      ))}
    </dl>
  );
}

function renderText(text: string): ReactNode {
  if (text === '') return <span className="muted">an empty text</span>;
  const fitsInline = text.length <= MAX_INLINE_CHARS && !text.includes('\n');
  return fitsInline ? <code>{text}</code> : <CodeBlock>{text}</CodeBlock>;
}
