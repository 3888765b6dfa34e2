import type { Face } from '../face.ts';
import { GkeApi } from './api.ts';
import { runAutoscaler } from './autoscaler.ts';
import { gkeEnv, ZONES } from './cluster.ts';
import { gkeHardware } from './hardware.ts';

export const face: Face = {
  zones: ZONES,
  env: gkeEnv,
  hardware: gkeHardware,
  api: (fleet, options) => new GkeApi(fleet, options),
  autoscale: runAutoscaler,
};
