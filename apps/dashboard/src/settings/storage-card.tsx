import type { ReactNode } from 'react';
import { describeGrowth, formatBytes, type StorageUsage } from 'wakeline/browser';
import { client } from '../api/client.js';
import { useLiveQuery } from '../api/use-live-query.js';
import { Card } from '../ui/card.js';
import { formatNumber } from '../ui/format.js';
import { PropertyList } from '../ui/property-list.js';
import { Table } from '../ui/table.js';
import { WhenLoaded } from '../ui/when-loaded.js';

const POLL_INTERVAL_MS = 30_000;

/** What uses the disks of NATS and Postgres, and how long the room for the log lasts. */
export function StorageCard(): ReactNode {
  // Watching the rules keeps the erasures of a busy rule from causing a read each.
  const query = useLiveQuery({ kind: 'retention', pollMs: POLL_INTERVAL_MS }, [], () => client.storage());
  return (
    <Card title="Storage">
      <WhenLoaded query={query}>{(usage) => <StorageDetails usage={usage} />}</WhenLoaded>
    </Card>
  );
}

function StorageDetails({ usage }: { usage: StorageUsage }): ReactNode {
  const { stores, freeBytes, kinds, views } = usage;
  const properties = {
    Log: formatBytes(stores.log),
    Blobs: formatBytes(stores.blobs),
    Snapshots: formatBytes(stores.snapshots),
    'Free in NATS': freeBytes === null ? 'Unknown' : formatBytes(freeBytes),
    'In Postgres': formatBytes(views.reduce((sum, { bytes }) => sum + bytes, 0)),
    Growth: describeGrowth(usage),
  };
  return (
    <>
      <PropertyList properties={properties} />
      {kinds.length > 0 && (
        <Table label="The log by kind" columns={['Kind', 'Events', 'Size']}>
          {kinds.map(({ kind, events, bytes }) => (
            <tr key={kind}>
              <td className="wide">{kind}</td>
              <td className="numeric">{formatNumber(events)}</td>
              <td className="numeric">{formatBytes(bytes)}</td>
            </tr>
          ))}
        </Table>
      )}
    </>
  );
}
