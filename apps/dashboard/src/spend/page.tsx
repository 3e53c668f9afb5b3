import type { ReactNode } from 'react';
import { formatUsd, readAll, spendAsCsv, type SpendRow } from 'wakeline/browser';
import { client } from '../api/client.js';
import { usePastTime } from '../routing/moment.js';
import { AsyncButton } from '../ui/buttons.js';
import { Callout } from '../ui/callout.js';
import { Card } from '../ui/card.js';
import { downloadFile } from '../ui/download.js';
import { formatCount, formatNumber } from '../ui/format.js';
import { WhenLoaded } from '../ui/when-loaded.js';
import { BudgetsCard } from './budgets/card.js';
import { DayChart } from './day-chart.js';
import { GroupsCard } from './groups-card.js';
import { SpendHead } from './head.js';
import { NoCalls } from './no-calls.js';
import { rangeOf, usePeriod } from './period.js';
import { PricesCard } from './prices/card.js';
import { totalOf, type Total } from './total.js';
import { useReport, useSpendGroup, type Report } from './use-report.js';

/** What model calls have cost in a period, beside the budgets and the prices. */
export function SpendPage(): ReactNode {
  const query = useReport();
  return (
    <>
      <SpendHead path="spend">
        <ExportButton />
      </SpendHead>
      <div className="columns spend">
        <div>
          <WhenLoaded query={query}>{(report) => <ReportCards report={report} />}</WhenLoaded>
        </div>
        <div>
          <BudgetsCard />
          <PricesCard />
        </div>
      </div>
    </>
  );
}

/** Exports every row of the table, however many of them the page shows. */
function ExportButton(): ReactNode {
  const at = usePastTime();
  const period = usePeriod();
  const by = useSpendGroup();
  const download = async (): Promise<void> => {
    const { items } = await readAll<SpendRow>(client, 'spend', 'list', { ...rangeOf(period, at), by });
    await downloadFile(`spend-by-${by}.csv`, [spendAsCsv(by, items)]);
  };
  return <AsyncButton onPress={download}>Export CSV</AsyncButton>;
}

function ReportCards({ report }: { report: Report }): ReactNode {
  if (report.days.length === 0) {
    return (
      <Card title="Cost">
        <NoCalls />
      </Card>
    );
  }

  const total = totalOf(report.days);
  return (
    <>
      <Card title="Cost" actions={<span className="muted">by UTC day</span>}>
        <Figures total={total} />
        <DayChart days={report.days} range={report.range} />
      </Card>
      <CostNotes total={total} />
      <GroupsCard report={report} />
    </>
  );
}

function Figures({ total }: { total: Total }): ReactNode {
  const figures = {
    Total: formatUsd(total.costUsd),
    Calls: formatNumber(total.calls),
    'Tokens in': formatNumber(total.inputTokens),
    'Tokens out': formatNumber(total.outputTokens),
  };
  return (
    <dl className="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div key={name}>
          <dt className="heading">{name}</dt>
          <dd className="numeric">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** Says why the real cost may be higher than the total. */
function CostNotes({ total: { unpricedCalls, unconfirmedUsd } }: { total: Total }): ReactNode {
  return (
    <>
      {unpricedCalls > 0 && (
        <Callout tone="attention">
          The cost leaves out {formatCount(unpricedCalls, 'call')} whose model has no price. An admin can set a price,
          and apply it to earlier calls with <code>wakeline price backdate</code>.
        </Callout>
      )}
      {unconfirmedUsd > 0 && (
        <Callout tone="attention">
          Some calls ended with no count from their provider, and may have cost up to {formatUsd(unconfirmedUsd)} more.
          Budgets count that amount as spent.
        </Callout>
      )}
    </>
  );
}
