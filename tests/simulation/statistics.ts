/** Counts the simulator's faults, events and steps across all seeds, for the summary that it prints. */
export class Statistics {
  readonly faults = new Map<string, number>();
  readonly events = new Map<string, number>();
  steps = 0;

  get faultCount(): number {
    return sum(this.faults);
  }

  get eventCount(): number {
    return sum(this.events);
  }

  countFault(name: string): void {
    this.faults.set(name, (this.faults.get(name) ?? 0) + 1);
  }

  countEvent(name: string): void {
    this.events.set(name, (this.events.get(name) ?? 0) + 1);
  }
}

function sum(counts: Map<string, number>): number {
  return [...counts.values()].reduce((total, count) => total + count, 0);
}
