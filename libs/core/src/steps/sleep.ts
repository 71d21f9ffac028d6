/** A stretch of the wall clock in which a machine did not run. */
export interface Sleep {
  readonly from: number;
  readonly to: number;
}

/** How long a machine has been awake since an instant. No limit runs against a sleeping laptop. */
export function awakeMs(since: number, now: number, sleeps: readonly Sleep[]): number {
  const overlap = ({ from, to }: Sleep): number => Math.min(to, now) - Math.max(from, since);
  const asleep = sleeps.reduce((sum, sleep) => sum + Math.max(overlap(sleep), 0), 0);
  return Math.max(now - since - asleep, 0);
}
