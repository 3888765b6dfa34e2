import type { Kube } from '../../kubernetes/client.ts';
import type { Fleet } from './fleet.ts';
import type { Api, Hardware } from './model.ts';
import type { CloudOptions, SimulatedCloud } from './types.ts';

/** All that makes the neutral core into one particular cloud. */
export interface Face {
  zones: SimulatedCloud['zones'];
  env(url: string): SimulatedCloud['env'];
  hardware: Hardware;
  api(fleet: Fleet, options: CloudOptions): Api;
  /** The cloud's own autoscaler, where it has a part to play. */
  autoscale?(fleet: Fleet, kube: Kube, options: CloudOptions): Promise<never>;
}
