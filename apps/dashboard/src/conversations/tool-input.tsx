import type { ReactNode } from 'react';
import { Code } from '../ui/parts.js';

/** Values that are nested deeper than this are shown as JSON, since there is no width left to indent them. */
const MAX_DEPTH = 3;
const INLINE_CHARS = 100;

/** A tool's input, with each argument under its name and each text as the tool will get it. */
export function ToolInput({ children: json }: { children: string }): ReactNode {
  try {
    return <div className="tool-input">{shown(JSON.parse(json), 0)}</div>;
  } catch {
    // A model can write an input that is no JSON.
    return <Code>{json}</Code>;
  }
}

function shown(value: unknown, depth: number): ReactNode {
  if (typeof value === 'string') {
    if (value === '') return <span className="muted">an empty text</span>;
    return value.length > INLINE_CHARS || value.includes('\n') ? <Code>{value}</Code> : <code>{value}</code>;
  }
  if (typeof value !== 'object' || value === null) return String(value);
  const entries = Object.entries(value);
  if (entries.length === 0) return <span className="muted">{depth === 0 ? 'no input' : 'none'}</span>;
  if (depth === MAX_DEPTH) return <Code>{JSON.stringify(value)}</Code>;
  if (Array.isArray(value))
    return (
      <div className="tool-values">
        {entries.map(([at, item]) => (
          <div key={at}>{shown(item, depth + 1)}</div>
        ))}
      </div>
    );
  return (
    <dl>
      {entries.map(([name, item]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{shown(item, depth + 1)}</dd>
        </div>
      ))}
    </dl>
  );
}
