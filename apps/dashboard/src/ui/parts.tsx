import { useEffect, useId, useState, type ComponentProps, type ReactNode } from 'react';
import { WakelineError } from 'wakeline/browser';
import { PAGE } from '../live/list.js';
import type { Loaded } from '../live/load.js';
import { href, setParams, useAt, useNowMs, useRoute } from '../live/route.js';
import { Icon, type Tone } from './badge.js';
import { ago } from './format.js';
import { ShowMore } from './paging.js';
import { ErrorText } from './text.js';

const TYPING_MS = 150;

interface HeadProps {
  title: string;
  /** The list that it is in. */
  parent?: [name: string, path: string];
  beside?: ReactNode;
  children?: ReactNode;
}

export function Head({ title, parent, beside, children }: HeadProps): ReactNode {
  useEffect(() => void (document.title = `${title} · Wakeline`), [title]);
  return (
    <div className="head">
      {parent && (
        <a className="parent" href={href(parent[1])}>
          {parent[0]}
        </a>
      )}
      <h1>{title}</h1>
      {beside}
      <div className="actions">{children}</div>
    </div>
  );
}

export function Card({ title, tools, children }: { title: string; tools?: ReactNode; children: ReactNode }): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {tools && <div className="actions">{tools}</div>}
      </div>
      {children}
    </section>
  );
}

export function Callout({ tone, children }: { tone: Tone; children: ReactNode }): ReactNode {
  return (
    <div className={`callout ${tone}`}>
      <Icon tone={tone} />
      <div>{children}</div>
    </div>
  );
}

/** A browser would otherwise break a line at the hyphens of a flag. */
function unbrokenFlags(command: string): ReactNode {
  // Splitting at a pattern with one group puts the group's matches at the odd places.
  return command.split(/(--\S*)/).map((part, at) => (at % 2 === 1 ? <span key={at}>{part}</span> : part));
}

/** Says which command fills it. */
export function Empty({ children, command }: { children: ReactNode; command?: string | undefined }): ReactNode {
  const at = useAt();
  return (
    <div className="empty">
      <p>{at ? 'There was nothing here at that moment.' : children}</p>
      {command && !at && <code>{unbrokenFlags(command)}</code>}
    </div>
  );
}

export function Show<T>({ of, children }: { of: Loaded<T>; children: (data: T) => ReactNode }): ReactNode {
  const { data, error } = of;
  const missing = error instanceof WakelineError && error.code === 'not_found';
  return (
    <>
      {error && (
        <Callout tone={missing ? 'none' : 'bad'}>
          <ErrorText>{error.message}</ErrorText>
        </Callout>
      )}
      {data === undefined ? !error && <p className="loading">Loading…</p> : children(data)}
    </>
  );
}

export function Facts({ of }: { of: Record<string, ReactNode> }): ReactNode {
  return (
    <dl className="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          (value || value === 0) && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function Table({
  label,
  columns,
  children,
}: {
  label: string;
  columns: string[];
  children: ReactNode;
}): ReactNode {
  return (
    <div className="table" role="group" aria-label={label} tabIndex={0}>
      <table>
        <thead>
          <tr>{columns.map((name, at) => (name ? <th key={name}>{name}</th> : <td key={at} />))}</tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Ago({ time }: { time: string }): ReactNode {
  return (
    <time dateTime={time} title={time}>
      {ago(time, useNowMs())}
    </time>
  );
}

export function Code({ children }: { children: string }): ReactNode {
  return <pre tabIndex={0}>{children}</pre>;
}

/** "Show more" for the list that `useList` reads. */
export function More({ when }: { when: boolean }): ReactNode {
  const shown = Number(useRoute().params.shown) || PAGE;
  return when && <ShowMore shown={shown} onClick={() => setParams({ shown: String(shown + PAGE) })} />;
}

/** A value that is kept in the URL, a moment after it last changed. Browsers limit how often a page may change that. */
export function useParam(name: string): [string, (value: string) => void] {
  const stored = useRoute().params[name] ?? '';
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => (setParams({ [name]: typed }), setTyped(undefined)), TYPING_MS);
    return () => clearTimeout(timer);
  }, [name, typed]);
  return [typed ?? stored, setTyped];
}

export function Filter({
  name,
  label,
  ...input
}: ComponentProps<'input'> & { name: string; label: string }): ReactNode {
  const [value, set] = useParam(name);
  const named = { 'aria-label': label, placeholder: label };
  return <input type="search" {...{ ...named, value, ...input }} onChange={({ target }) => set(target.value)} />;
}

export function Choice({
  name,
  label,
  options,
}: {
  name: string;
  label: string;
  options: readonly string[];
}): ReactNode {
  const value = useRoute().params[name] ?? '';
  return (
    <select aria-label={label} value={value} onChange={({ target }) => setParams({ [name]: target.value })}>
      <option value="">Any {label.toLowerCase()}</option>
      {[...new Set([...options, ...(value ? [value] : [])])].map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}
