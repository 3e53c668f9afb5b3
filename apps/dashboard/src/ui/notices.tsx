import type { ReactNode } from 'react';
import { Cell, useCell } from '../live/cell.js';
import { Icon } from './badge.js';

const SHOWN_MS = 5000;

interface Notice {
  key: number;
  text: string;
  failed: boolean;
}

const notices = new Cell<Notice[]>([]);
let made = 0;

function dismiss(key: number): void {
  notices.set(notices.value.filter((notice) => notice.key !== key));
}

/** A failure stays until it is dismissed. */
export function notify(text: string, failed = false): void {
  const key = ++made;
  notices.set([...notices.value.slice(-2), { key, text, failed }]);
  if (!failed) setTimeout(() => dismiss(key), SHOWN_MS);
}

export function Notices(): ReactNode {
  return (
    <div className="notices" role="log" aria-label="Outcomes">
      {useCell(notices).map(({ key, text, failed }) => (
        <div key={key} className="notice">
          <Icon tone={failed ? 'bad' : 'good'} />
          <p>{text}</p>
          <button className="quiet" aria-label="Dismiss" onClick={() => dismiss(key)}>
            ×
          </button>
        </div>
      ))}
    </div>
  );
}
