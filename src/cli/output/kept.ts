/** What a purge says of a folder that it did not delete. */
export function describeKept(folder: string): string {
  return `kept ${folder}, which holds work or is in use`;
}
