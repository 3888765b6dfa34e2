import { isWorkload, ownerKey, type Owner } from '../owner.ts';
import { chipsOf, type PoolShape } from '../pool.ts';
import type { Holding, Option } from './messages.ts';

export const optionOf = (shape: PoolShape): Option => ({
  offering: shape.offering,
  accelerator: shape.accelerator?.type,
  chips: chipsOf(shape),
});

export const holdingOf = (shape: PoolShape, user: Owner): Holding => ({
  ...optionOf(shape),
  owner: ownerKey(user),
  namespace: isWorkload(user) ? user.namespace : undefined,
});
