// What `src/cli/board/page.rs` puts into the page. Times are RFC 3339.

interface Data {
  board: Board;
  /** Each item's text as HTML that is safe to insert, in the order of `board.items`. */
  bodies: string[];
  /** Each item's fields, in the same order. */
  fields: Record<string, string>[];
  /** How each of `board.holds` ended, in words. */
  endings: string[];
}

interface Board {
  now: string;
  since: string;
  items: Card[];
  columns: { status: string; count: number }[];
  progress: { name: string }[];
  attention: { kind: string; item: string; message: string }[];
  next: string[];
  landed: string[];
  holds: Hold[];
  collisions: { item: string; holder: string; other: string; at: string }[];
}

interface Card {
  id: string;
  title: string;
  file: string;
  line?: number | null;
  status: string;
  status_since?: string;
  status_is_old?: true;
  group: string;
  section?: string;
  lock: { holder: string; expires: string; live: boolean } | null;
  work?: { holder: string; since: string | null; branch: string | null; last_seen: string | null };
  priority?: string;
  parent?: string;
  deps?: string[];
  blocker?: string;
  failed?: string[];
  branch?: string;
  not_offered?: string;
  waits_for?: string[];
}

interface Hold {
  item: string;
  claim: boolean;
  holder: string;
  from: string;
  until: string;
  end: string;
  held_seconds: number;
  status?: string | null;
}

/** What the address says. An empty value is no filter, or no open item. */
type State = Record<"q" | "status" | "holder" | "priority" | "group" | "item", string>;

/** Where the reader was when the page reloaded itself. */
interface Place {
  unfolded: Record<string, number>;
  scroll: number;
  focus?: { path: number[]; item: string | undefined; caret: number | null };
}
