import { defineSearchAttributeKey } from '@temporalio/common';

export const OWNER = defineSearchAttributeKey('PoolwrightOwner', 'KEYWORD');
export const PHASE = defineSearchAttributeKey('PoolwrightPhase', 'KEYWORD');
export const ACCELERATOR = defineSearchAttributeKey('PoolwrightAccelerator', 'KEYWORD');

export const SEARCH_ATTRIBUTES = [OWNER, PHASE, ACCELERATOR].map(({ name }) => name);
