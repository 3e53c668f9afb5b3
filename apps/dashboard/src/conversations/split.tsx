import type { ReactNode } from 'react';
import type { List } from '../live/list.js';
import type { Loaded } from '../live/load.js';
import { href, useRoute } from '../live/route.js';
import { Badge } from '../ui/badge.js';
import { Ago, More, Show } from '../ui/parts.js';

interface Props<Item> {
  list: Loaded<List<Item>>;
  titleOf: (item: Item) => string;
  noteOf: (item: Item) => string;
  above?: ReactNode;
  empty: ReactNode;
  children: ReactNode;
}

/** A list, and beside it the one that the URL names, or else a form for a new one. A phone shows the list or the one. */
export function Split<Item extends { id: string; state: string; updatedAt: string }>(props: Props<Item>): ReactNode {
  const { list, titleOf, noteOf, above, empty, children } = props;
  const { page, id, params } = useRoute();
  return (
    <div className={`split ${id ? 'opened' : ''}`}>
      <section className="card picks" aria-label={`All ${page}`}>
        {above}
        <Show of={list}>
          {({ items, more }) => (
            <>
              {items.length === 0 && empty}
              <ul>
                {items.map((item) => (
                  <li key={item.id}>
                    <a href={href(`${page}/${item.id}`, params)} aria-current={item.id === id}>
                      <span className="clamp">{titleOf(item) || item.id}</span>
                      {!['idle', 'open', 'done'].includes(item.state) && <Badge state={item.state} />}
                      <small>
                        {noteOf(item)} · <Ago time={item.updatedAt} />
                      </small>
                    </a>
                  </li>
                ))}
              </ul>
              <More when={more} />
            </>
          )}
        </Show>
      </section>
      <div key={id}>{children}</div>
    </div>
  );
}
