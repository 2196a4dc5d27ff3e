/** The words of a line, with a shell's quotes and backslashes. Nothing is expanded. */
export function splitWords(line: string): string[] {
  return (line.match(/(?:'[^']*'|"[^"]*"|\\[^]|\S)+/g) ?? [])
    .map((word) => word.replace(/'([^']*)'|"([^"]*)"|\\([^])/g, "$1$2$3"));
}
