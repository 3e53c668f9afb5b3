import { pages } from 'wakeline/browser';
import { rewound, useLoad, type Loaded } from './load.js';
import { useRoute } from './route.js';
import { client } from './session.js';

export const PAGE = 50;

type Listed = Parameters<typeof rewound>[0][number];

export interface List<Item> {
  items: Item[];
  more: boolean;
}

/** The first of a kind's entities, at the moment that is shown. The parameter `shown` says how many. */
export function useList<Item extends Listed>(kind: string, filter: object = {}): Loaded<List<Item>> {
  const { at, shown: given } = useRoute().params;
  const shown = Number(given) || PAGE;
  return useLoad({ kind }, [filter, shown], async (fresh) => {
    const get = (id: string, input: object): Promise<Item> =>
      client.query(kind, 'get', { id, ...input }) as Promise<Item>;
    const items: Item[] = [];
    for await (const page of pages<Item>(client, kind, 'list', { ...fresh, ...filter, limit: PAGE + 1 }))
      if (items.push(...(await rewound(page, at, get))) > shown) break;
    return { items: items.slice(0, shown), more: items.length > shown };
  });
}
