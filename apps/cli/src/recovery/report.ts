const MAX_LISTED = 200;

export interface Item {
  /** `log`, `blob`, `seal`, or a view's name. */
  where: string;
  detail: string;
  position?: number | undefined;
}

/** What a verification found. A ruined view has a fault in every row, so only the first are kept. */
export class Report {
  readonly faults: Item[] = [];
  readonly warnings: string[] = [];
  readonly erased: string[] = [];
  faultCount = 0;
  /** Whether the log lacks events that it once had. */
  hasLoss = false;
  private readonly listed = new Map<string, number>();

  loss(detail: string, position?: number): void {
    this.hasLoss = true;
    this.fault('log', detail, position);
  }

  fault(where: string, detail: string, position?: number): void {
    if (this.faults.some((item) => item.where === where && item.detail === detail)) return;
    this.faultCount++;
    const listed = this.listed.get(where) ?? 0;
    this.listed.set(where, listed + 1);
    if (listed < MAX_LISTED) this.faults.push({ where, detail, position });
  }
}
