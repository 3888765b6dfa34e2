import { formatDuration } from '../../domain/duration.ts';
import { plain } from '../../domain/text.ts';

/** The values of every command's `-o` option. */
export const OUTPUT_FORMATS = ['table', 'json'] as const;
export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

export type Cell = string | number | undefined;

const GAP = '   ';

/** Lines up columns as kubectl does. An empty cell shows as a dash, so that `awk` still finds the columns. */
export function formatTable(headings: string[], rows: Cell[][]): string {
  const lines = [headings, ...rows].map((row) => row.map((cell) => plain(String(cell ?? '')) || '-'));
  const widths = headings.map((_, column) =>
    lines.reduce((widest, line) => Math.max(widest, line[column]?.length ?? 0), 0),
  );
  const align = (line: string[]): string =>
    line.map((cell, column) => cell.padEnd(widths[column] ?? 0)).join(GAP);
  return lines.map((line) => align(line).trimEnd()).join('\n');
}

/** A spreadsheet runs a cell that starts like a formula, so such a cell gets an apostrophe first. */
export function formatCsv(rows: Cell[][]): string {
  const field = (cell: Cell): string => {
    const text = plain(String(cell ?? '')).replace(/^\s*[-=+@]/, "'$&");
    return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
  };
  return rows.map((row) => row.map(field).join()).join('\n');
}

/** The time from one moment to a later one, in whole seconds. */
export const formatAge = (since: number | undefined, until: number): string | undefined =>
  since === undefined ? undefined : formatDuration(Math.max(0, Math.round((until - since) / 1000)) * 1000);

/** Each stays one line, whatever a name or a cloud's message in it holds. */
export const formatLines = (lines: string[]): string => lines.map(plain).join('\n');

export function print(text = ''): void {
  process.stdout.write(`${formatLines(text.split('\n'))}\n`);
}

/** Further lines are indented, so that none can pass for a message of its own. */
export function printError(message: string): void {
  process.stderr.write(`${formatLines(message.split('\n')).replace(/\n(?! {2})/g, '\n  ')}\n`);
}

export const printTable = (headings: string[], rows: Cell[][]): void => print(formatTable(headings, rows));

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** JSON keeps every value as it is, with escapes for the control characters that `stringify` lets through. */
export const printJson = (value: unknown): void =>
  print(
    JSON.stringify(value, undefined, 2).replace(/[^\n -~]/g, (each) =>
      plain(each) === each ? each : escaped(each),
    ),
  );
