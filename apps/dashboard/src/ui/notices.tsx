import { useEffect, useState, type ReactNode } from 'react';
import { Cell, useCell } from '../live/cell.js';
import { onSignOut } from '../live/session.js';
import { Icon } from './badge.js';
import { Prose } from './text.js';

const SUCCESS_MS = 5000;
const FAILURE_MS = 10_000;
const READING_MS_PER_CHAR = 30;
const LONGEST_MS = 30_000;

interface Notice {
  key: number;
  text: string;
  failed: boolean;
}

const notices = new Cell<Notice[]>([]);
let made = 0;
onSignOut(() => notices.set([]));

function dismiss(key: number): void {
  notices.set(notices.value.filter((notice) => notice.key !== key));
}

/** Shows a toast, in place of any that says the same. */
export function notify(text: string, failed = false): void {
  const others = notices.value.filter((notice) => notice.text !== text);
  notices.set([...others, { key: ++made, text, failed }]);
}

export function Notices(): ReactNode {
  return (
    <div className="notices" role="log" aria-label="Outcomes">
      {useCell(notices).map((notice) => (
        <Toast key={notice.key} notice={notice} />
      ))}
    </div>
  );
}

/** A toast leaves once there has been time to read it, but not while the pointer or the keyboard is on it. */
function Toast({ notice: { key, text, failed } }: { notice: Notice }): ReactNode {
  const [isBeingRead, setBeingRead] = useState(false);
  useEffect(() => {
    if (isBeingRead) return undefined;
    const shownMs = (failed ? FAILURE_MS : SUCCESS_MS) + text.length * READING_MS_PER_CHAR;
    const timer = setTimeout(() => dismiss(key), Math.min(shownMs, LONGEST_MS));
    return () => clearTimeout(timer);
  }, [isBeingRead]);
  const hold = (): void => setBeingRead(true);
  const release = (): void => setBeingRead(false);
  return (
    <div className="notice" onPointerMove={hold} onPointerLeave={release} onFocus={hold} onBlur={release}>
      <Icon tone={failed ? 'bad' : 'good'} />
      <p tabIndex={0}>
        <Prose>{text}</Prose>
      </p>
      <button className="quiet" aria-label="Dismiss" onClick={() => dismiss(key)}>
        ×
      </button>
    </div>
  );
}
