/** Whether a prefix stops inside the number that a name ends with, as `job1` does in `job17`. */
export function splitsNumber(prefix: string, name: string): boolean {
  return /^\d{2,}$/.test(name.slice(prefix.length - 1));
}
