// A pool's protection is stored in the ConfigMap. The label on a Node is one way to set it, and dies with its Node.
import { object, optional, type Infer } from 'superstruct';
import { isDeleting, rfc3339, type Node } from '../kubernetes.ts';
import { KEEP } from '../labels.ts';
import { Name } from '../protocol.ts';
import { SINCE, WHO_AND_WHY } from './pause.ts';

/** `node` is the UID of the Node whose label it stands for. */
export const Keep = object({ ...WHO_AND_WHY, ...SINCE, node: optional(Name) });
export type Keep = Infer<typeof Keep>;

export const hasKeepLabel = ({ metadata }: Node): boolean => metadata.labels?.[KEEP] === 'true';

/** Undefined when somebody has taken the label off the very Node that had it. */
export const standing = (keep: Keep | undefined, nodes: Node[]): Keep | undefined =>
  nodes.some((node) => node.metadata.uid === keep?.node && !hasKeepLabel(node)) ? undefined : keep;

/** What brings the stored protection and the labels into agreement. A new Node gets the label, so that it can be taken off. */
export function followKeepLabel(
  keep: Keep | undefined,
  nodes: Node[],
  now: number,
): { store: Keep | undefined } | { label: Node } | undefined {
  if (keep && keep.node === undefined) return undefined;
  const labelled = nodes.filter(hasKeepLabel);
  if (labelled.some(({ metadata }) => metadata.uid === keep?.node)) return undefined;
  if (labelled[0])
    return {
      store: { by: `the label ${KEEP}`, since: rfc3339(now), ...keep, node: labelled[0].metadata.uid },
    };
  if (!keep) return undefined;
  if (!standing(keep, nodes)) return { store: undefined };
  const heir = nodes.find((node) => !isDeleting(node));
  return heir && { label: heir };
}
