// A table that can be sorted by its headings.
import { type Child, button, make, note } from "../dom";
import { count } from "../format";

export interface Column<Row> {
  key: string;
  heading: string;
  kind?: "text" | "wide"; // a figure by default
  value?: (row: Row) => number | string | null; // Without it, the column cannot sort.
  cell: (row: Row) => Child;
}

export interface Sorting {
  sort: string; // a column's key; a leading "-" puts the smallest first
  choose: (sort: string) => void;
}

const ROWS_AT_ONCE = 100;

export class Table<Row> {
  private most = ROWS_AT_ONCE;

  // `onGrow` must render the table again.
  constructor(private readonly onGrow: () => void) {}

  get size(): number {
    return this.most;
  }

  render(columns: Column<Row>[], rows: Row[], sorting: Sorting | null): Child[] {
    const grow = (): void => {
      this.most *= 3;
      this.onGrow();
    };
    const line = (row: Row): HTMLElement =>
      make("tr", {}, ...columns.map(({ kind, cell }) => make("td", kind ? { class: kind } : {}, cell(row))));
    return [
      make(
        "table",
        {},
        make("thead", {}, make("tr", {}, ...columns.map((column) => heading(column, sorting)))),
        make(
          "tbody",
          {},
          ...sorted(columns, rows, sorting?.sort ?? "")
            .slice(0, this.most)
            .map(line),
        ),
      ),
      rows.length > this.most &&
        note(button({ "data-key": "more" }, grow, `Show more of ${count(rows.length)}`)),
    ];
  }
}

function heading<Row>(
  { key, heading: words, kind, value }: Column<Row>,
  sorting: Sorting | null,
): HTMLElement {
  const attributes = { scope: "col", ...(kind && { class: kind }) };
  if (!value || !sorting) return make("th", attributes, make("span", {}, words));
  const { sort, choose } = sorting;
  const [first, second] = kind ? [`-${key}`, key] : [key, `-${key}`];
  const order = sort === key ? "descending" : sort === `-${key}` ? "ascending" : "none";
  return make(
    "th",
    { ...attributes, "aria-sort": order },
    button({ class: "quiet", "data-key": key }, () => choose(sort === first ? second : first), words),
  );
}

function sorted<Row>(columns: Column<Row>[], rows: Row[], sort: string): Row[] {
  const value = columns.find(({ key }) => key === sort.replace("-", ""))?.value;
  if (!value) return rows;
  return [...rows].sort((one, other) => {
    const [a, b] = [value(one) ?? -1, value(other) ?? -1];
    const order = typeof a === "number" && typeof b === "number" ? a - b : String(a).localeCompare(String(b));
    return sort.startsWith("-") ? order : -order;
  });
}
