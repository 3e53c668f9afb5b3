const DAY_MS = 86_400_000;
/** Over a shorter time, one burst would look like a trend. */
const MIN_WINDOW_MS = 600_000;

interface Sample {
  atMs: number;
  bytes: number;
}

/** Works out how fast a size grows, from the samples of the last day. */
export class GrowthMeter {
  private readonly samples: Sample[] = [];

  add(sample: Sample): void {
    this.samples.push(sample);
    const firstRecent = this.samples.findIndex(({ atMs }) => atMs >= sample.atMs - DAY_MS);
    this.samples.splice(0, firstRecent);
  }

  /** It is negative while the size shrinks, and null until the samples span enough time. */
  get bytesPerDay(): number | null {
    const oldest = this.samples[0];
    const newest = this.samples.at(-1);
    if (!oldest || !newest || newest.atMs - oldest.atMs < MIN_WINDOW_MS) return null;
    return Math.round(((newest.bytes - oldest.bytes) * DAY_MS) / (newest.atMs - oldest.atMs));
  }
}
