/** Longer than a cluster takes to elect new leaders, and a service to move to another server. */
export const FAILOVER_MS = 25_000;
