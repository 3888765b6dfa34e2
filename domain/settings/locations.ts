/** A Google Cloud zone such as `us-east5-a`, as against a region such as `us-east5`. */
export const isZone = (location: string): boolean => /^[a-z]+-[a-z]+\d+-[a-z0-9]+$/.test(location);

export const regionOf = (location: string): string => location.split('-').slice(0, 2).join('-');

/** As in a Node's zone label: `eastus2`, never `East US 2`. */
export const azureRegion = (location: string): string => location.toLowerCase().replaceAll(' ', '');
