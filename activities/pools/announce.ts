import type { News } from '../../domain/capacity/ledger.ts';
import type { KubeEvent } from '../../domain/event.ts';
import { ownerKey, type Owner } from '../../domain/owner.ts';
import type { PoolReport } from '../../domain/pool-life/report.ts';
import { ownerAt } from '../../workflows/ids.ts';
import type { Context } from '../context.ts';

export interface Announcement {
  report: PoolReport;
  owner?: Owner;
  toOwner: boolean;
  event?: KubeEvent;
  news?: News;
  created?: { accelerator?: string; wantedSince: number };
}

/** Tells everybody who cares about a pool: its owner's workflow, `capacity`, the user, the log. */
export async function announce(context: Context, announcement: Announcement): Promise<void> {
  const { report, owner, toOwner, event, news, created } = announcement;
  const address = toOwner && owner && ownerAt(owner);
  await Promise.all([
    address && context.messenger.report(address, report),
    news && context.capacity.tell(news),
    event && context.tell(event),
  ]);
  if (created) context.meter.poolCreated(created.accelerator, created.wantedSince);
  const fields = { pool: report.name, owner: owner && ownerKey(owner), phase: report.phase };
  context.log[event?.type === 'Warning' ? 'warn' : 'info'](fields, event?.message ?? report.detail);
}
