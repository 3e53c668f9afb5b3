/** A ruined view has a fault in every row, so only this many faults are listed for each place. */
const MAX_LISTED_FAULTS = 200;

export interface ReportedFault {
  /** `log`, `blob`, `seal`, or a view, as in `agents view`. */
  where: string;
  detail: string;
  position?: number | undefined;
}

/** Collects the findings of `wakeline verify`. */
export class VerifyReport {
  readonly faults: ReportedFault[] = [];
  readonly warnings: string[] = [];
  /** What was deleted or removed on the record since the seal that is being checked. These are not faults. */
  readonly erased: string[] = [];
  /** It also counts the faults that are not listed. */
  faultCount = 0;
  /** Whether the log lacks events that it once had. */
  hasLoss = false;
  private readonly faultCountByPlace = new Map<string, number>();

  addLoss(detail: string, position?: number): void {
    this.hasLoss = true;
    this.addFault({ where: 'log', detail, position });
  }

  addFault({ where, detail, position }: ReportedFault): void {
    const isDuplicate = this.faults.some((fault) => fault.where === where && fault.detail === detail);
    if (isDuplicate) return;

    this.faultCount++;
    const earlierCount = this.faultCountByPlace.get(where) ?? 0;
    this.faultCountByPlace.set(where, earlierCount + 1);
    if (earlierCount < MAX_LISTED_FAULTS) this.faults.push({ where, detail, position });
  }
}
