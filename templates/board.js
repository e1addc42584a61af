// Draws the columns, the timeline and the open item from the page's data and its address. Other people's words are
// only ever added as text. The one exception is an item's body, which backlock has rendered and made harmless.

const FILTERS = /** @type {const} */ (["q", "status", "holder", "priority", "group"]);
const FIRST_CARDS = 8;
const FIRST_ROWS = 15;
const MORE = 100;
/** The column of the ready items that others must come before. */
const WAITING = "waiting for others";
const HOUR = 3_600_000;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 */
function find(selector, type) {
  const found = document.querySelector(selector);
  if (!(found instanceof type)) throw new Error(`the page has no ${selector}`);
  return found;
}

/** @type {Data} */
const { board, bodies, fields, endings } = JSON.parse(find("#data", HTMLScriptElement).text);
const now = Date.parse(board.now);
const form = find("#filters", HTMLFormElement);
const dialog = find("#item", HTMLDialogElement);
const cards = new Map(board.items.map((card) => [card.id, card]));
const bodyOf = new Map(board.items.map((card, index) => [card, bodies[index] ?? ""]));
const endingOf = new Map(board.holds.map((hold, index) => [hold, endings[index] ?? ""]));
const ranks = new Map(board.next.map((id, rank) => [id, rank]));
const needs = Map.groupBy(board.attention, (each) => each.item);
const holdsOf = Map.groupBy(board.holds, (hold) => hold.item);
const collisionsOf = Map.groupBy(board.collisions, (each) => each.item);
const fieldsOf = new Map(board.items.map((card, index) => [card, fields[index] ?? {}]));
/** @type {Place} */
const left = history.state ?? { unfolded: {}, scroll: 0 };

// Elements

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 */
function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  for (const child of children) if (child) made.append(child);
  return made;
}

/** @type {(name: string, ...children: Child[]) => HTMLElement} */
const span = (name, ...children) => element("span", { class: name }, ...children);

/** @type {(name: string, text: string) => HTMLElement} */
const words = (name, text) => element("bdi", { class: name }, text);

/** With what stands in backticks as code. @param {Card} card */
function title(card) {
  const parts = (card.title || card.id).split(/`([^`]+)`/);
  return element("bdi", {}, ...parts.map((part, index) => (index % 2 ? element("code", {}, part) : part)));
}

/** @param {string} id */
function itemLink(id) {
  const card = cards.get(id);
  if (!card) return element("code", {}, id);
  return element("button", { type: "button", class: "link", "data-item": id }, span("id", id), " ", title(card));
}

/**
 * Fills a list with its first entries, and returns the button that adds more. So no list costs more than a screenful.
 * @template T
 * @param {string} name By this, a list that was unfolded stays so.
 * @param {Element} list
 * @param {T[]} all
 * @param {number} first
 * @param {(each: T, index: number) => Element} draw
 */
function fold(name, list, all, first, draw) {
  const more = element("button", { type: "button", class: "plain" });
  const add = (/** @type {number} */ count) => {
    const from = list.childElementCount;
    const added = all.slice(from, from + count).map((each, index) => draw(each, from + index));
    list.append(...added);
    const rest = all.length - list.childElementCount;
    more.hidden = rest === 0;
    more.textContent = rest > MORE ? `Show ${MORE} more of ${rest.toLocaleString()}` : `Show ${rest} more`;
    return added;
  };
  add(Math.max(first, left.unfolded[name] ?? 0));
  more.addEventListener("click", () => {
    add(MORE)[0]?.querySelector("button")?.focus();
    left.unfolded[name] = list.childElementCount;
  });
  return more;
}

// Times

/** As the terminal writes a length of time. @param {number} seconds */
function duration(seconds) {
  const [minutes, hours, days] = [Math.floor(seconds / 60), Math.floor(seconds / 3600), Math.floor(seconds / 86_400)];
  if (hours >= 48) return `${days}d${hours % 24 ? `${hours % 24}h` : ""}`;
  if (hours >= 1) return `${hours}h${minutes % 60 ? `${minutes % 60}m` : ""}`;
  return minutes >= 1 ? `${minutes}m` : `${Math.max(0, seconds)}s`;
}

/** @param {string} time */
const age = (time) => duration((now - Date.parse(time)) / 1000);

const clock = new Intl.DateTimeFormat(undefined, {
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
});

/** @param {string} time */
const local = (time) => clock.format(Date.parse(time));

// The address

/** @returns {State} */
function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return /** @type {State} */ (Object.fromEntries([...FILTERS, "item"].map((key) => [key, given.get(key) ?? ""])));
}

/** Each change is a step that Back undoes. A search is one step, however many keys it took. @param {Partial<State>} change */
function go(change) {
  const before = readAddress();
  const state = { ...before, ...change };
  if (JSON.stringify(state) === JSON.stringify(before)) return;
  const address = `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;
  history[before.q && state.q && before.q !== state.q ? "replaceState" : "pushState"](null, "", address);
  draw();
}

/** @param {string} name */
const field = (name) => /** @type {HTMLInputElement | HTMLSelectElement} */ (form.elements.namedItem(name));

// Filtering

/** @param {string} status */
const statusName = (status) => status || "no status";

/** Whoever holds it, or did lately. @param {Card} card */
const holdersOf = (card) => [
  ...(card.lock ? [card.lock.holder] : []),
  ...(holdsOf.get(card.id) ?? []).map((hold) => hold.holder),
];

/** @type {Record<string, string>} */
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#39;": "'", "&amp;": "&" };

/** @type {Map<Card, string>} */
const searchTexts = new Map();

/** @param {Card} card */
function searchText(card) {
  let text = searchTexts.get(card);
  if (text === undefined) {
    const body = (bodyOf.get(card) ?? "").replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, (name) => ENTITIES[name] ?? name);
    const branch = card.work?.branch ?? card.branch;
    const names = [card.id, card.id.replace(/(?<!\d)0+(?=\d)/g, ""), card.title, card.priority, card.section];
    const values = Object.values(fieldsOf.get(card) ?? {});
    text = [...names, ...values, card.blocker, branch, ...holdersOf(card), body].join("\n").toLowerCase();
    searchTexts.set(card, text);
  }
  return text;
}

/** @param {string} query */
function hasEveryWord(query) {
  const wanted = query.toLowerCase().split(/\s+/).filter(Boolean);
  return (/** @type {() => string} */ text) => wanted.every((word) => text().includes(word));
}

/** @param {State} state */
function matchingCards({ q, status, holder, priority, group }) {
  const isFound = hasEveryWord(q);
  return board.items.filter(
    (card) =>
      (!status || statusName(card.status) === status) &&
      (!priority || card.priority === priority) &&
      (!group || card.group === group) &&
      (!holder || holdersOf(card).includes(holder)) &&
      isFound(() => searchText(card)),
  );
}

/** Claims, and holds on items that are gone, have no card to match by. @param {State} state @param {Card[]} shown */
function matchingHolds({ q, status, holder, priority, group }, shown) {
  const [ids, isFound] = [new Set(shown.map((card) => card.id)), hasEveryWord(q)];
  const isWanted = (/** @type {Hold} */ hold) =>
    cards.has(hold.item)
      ? ids.has(hold.item)
      : !(status || priority || group) && isFound(() => `${hold.item} ${hold.holder}`.toLowerCase());
  return board.holds.filter((hold) => (!holder || hold.holder === holder) && isWanted(hold));
}

// The columns

/** The one thing that a reader most wants to know of it. @param {Card} card @returns {Child[]} */
function note(card) {
  const { work, lock, status, status_since: since, blocker, branch, not_offered: reason, waits_for: awaited } = card;
  const lasted = since ? `for ${age(since)}` : card.status_is_old && "for over a week";
  if (work && status === "done") return [words("holder", work.holder), " is still at work on it"];
  if (work) return [words("holder", work.holder), work.since && ` for ${age(work.since)}`];
  if (status === "done") return [branch ? `on ${branch}, not landed` : since && `${age(since)} ago`];
  if (status === "blocked") return [[lasted, blocker].filter(Boolean).join(": ")];
  if (lock) return [words("", lock.holder), `'s lock expired ${age(lock.expires)} ago`];
  if (status === "under-review" || status === "to-be-tested") {
    return [[lasted, branch && `on ${branch}`].filter(Boolean).join(" ")];
  }
  if (status !== "ready" && status !== "in-progress") return [];
  if (!awaited) return [reason];
  return [`waits for ${awaited.slice(0, 3).map(numberOf).join(", ")}${awaited.length > 3 ? " and more" : ""}`];
}

/** `2.1` for `add-login/2.1`. An ID that is no plan's number stays whole. @param {string} id */
const numberOf = (id) => /\/([A-Za-z]?[\d.]+)$/.exec(id)?.[1] ?? id;

/** Where a task stands: its section, the task above it and its plan. @param {Card} card */
function context(card) {
  const parent = cards.get(card.parent ?? "");
  let top = card;
  for (let depth = 0; depth < MORE && top.parent; depth++) top = cards.get(top.parent) ?? top;
  const place = [top.section, parent?.title].filter(Boolean).join(" › ");
  return [place, numberOf(card.id) !== card.id && card.group].filter(Boolean).join(", in ");
}

/** @param {Card} card */
function drawCard(card) {
  const need = needs.get(card.id)?.find((each) => each.kind !== card.status);
  const head = span(
    "card-head",
    span("id", numberOf(card.id)),
    need && element("span", { class: "tag", "data-kind": need.kind }, need.kind),
    ranks.get(card.id) === 0 && span("tag", "next"),
    card.priority && span("id", card.priority),
  );
  const where = context(card);
  const above = where && element("bdi", { class: "id context", title: where }, where);
  const parts = [head, above, span("title", title(card)), span("note", ...note(card))];
  return element("li", {}, element("button", { type: "button", class: "card", "data-item": card.id }, ...parts));
}

/** Held work first, then what `next` would offer; closed work by its date, the latest first. @param {Card} card */
function place(card) {
  if (card.status === "done") return card.status_since ? -Date.parse(card.status_since) : 0;
  return card.work ? -1 : (ranks.get(card.id) ?? ranks.size);
}

/** @param {Card[]} shown */
function drawColumns(shown) {
  const byStatus = Map.groupBy(shown, (card) => (card.status === "ready" && card.waits_for ? WAITING : card.status));
  const names = board.columns.flatMap(({ status }) => (status === "ready" ? [WAITING, status] : [status]));
  const columns = names.flatMap((status) => {
    const own = byStatus.get(status)?.sort((one, other) => place(one) - place(other));
    if (!own) return [];
    const list = element("ul", { class: "cards" });
    const heading = element("h3", {}, statusName(status), " ", span("count", own.length.toLocaleString()));
    const more = fold(`column ${status}`, list, own, byStatus.size === 1 ? 5 * FIRST_CARDS : FIRST_CARDS, drawCard);
    return [element("div", { class: "column", "data-status": status }, heading, list, more)];
  });
  const nothing = element("p", { class: "panel quiet" }, "No item matches.");
  find("#columns", HTMLElement).replaceChildren(...(columns.length ? columns : [nothing]));
}

// The timeline

/** Round times of the reader's day, at most eight. @param {number} start */
function ticks(start) {
  const hours = [1, 3, 6, 12].find((step) => now - start <= 8 * step * HOUR) ?? 24;
  const all = [];
  for (const at = new Date(new Date(start).setHours(0, 0, 0, 0)); +at < now; at.setHours(at.getHours() + hours)) {
    if (+at < start) continue;
    const day = () => at.toLocaleDateString(undefined, { weekday: "short", day: "numeric" });
    all.push({ at: +at, label: at.getHours() ? at.toLocaleTimeString(undefined, { hour: "numeric" }) : day() });
  }
  return all;
}

/** @param {Hold} hold */
function collisionsIn({ item, holder, from, until }) {
  const own = collisionsOf.get(item)?.filter((each) => each.holder === holder || each.other === holder) ?? [];
  const during = own.filter((each) => from <= each.at && each.at <= until);
  return during.map((each) => ({ at: each.at, rival: each.holder === holder ? each.other : each.holder }));
}

/** @param {Hold} hold */
function ending(hold) {
  const how = `${endingOf.get(hold)}${hold.end === "live" ? "," : " after"} ${duration(hold.held_seconds)}`;
  const [clashes, lock] = [collisionsIn(hold), cards.get(hold.item)?.lock];
  const isContested = hold.end === "live" && clashes.length > 0 && lock?.live;
  const verdict = isContested && (lock.holder === hold.holder ? "this lock stands" : `gives way to ${lock.holder}`);
  const said = [...clashes.map(({ rival }) => `collided with ${rival}`), verdict];
  return span("ending", how, ...said.map((text) => text && span("clashed", text)));
}

/** One row a hold, by item, the latest first. @param {Hold[]} holds */
function drawTimeline(holds) {
  const timeline = find("#timeline", HTMLElement);
  if (!holds.length) return timeline.replaceChildren(element("p", { class: "quiet" }, "None."));
  const earliest = holds.reduce((least, hold) => Math.min(least, Date.parse(hold.from)), now - HOUR);
  const start = Math.max(earliest, Date.parse(board.since));
  const percent = (/** @type {number} */ at) => Math.min(100, Math.max(0, (100 * (at - start)) / (now - start)));
  const put = (/** @type {HTMLElement} */ mark, /** @type {number} */ at) => {
    mark.style.left = `${percent(at)}%`;
    return mark;
  };
  const marks = ticks(start);
  const latestFirst = holds.toSorted((one, other) => Date.parse(other.until) - Date.parse(one.until));
  const rows = [...Map.groupBy(latestFirst, (hold) => hold.item).values()].flatMap((own) =>
    own.sort((one, other) => Date.parse(one.from) - Date.parse(other.from)),
  );

  /** @type {(hold: Hold, index: number) => Element} */
  const drawHold = (hold, index) => {
    const [from, until, isFirst] = [Date.parse(hold.from), Date.parse(hold.until), rows[index - 1]?.item !== hold.item];
    const when = `${local(hold.from)} to ${local(hold.until)}`;
    const tone = { "data-end": hold.end, "data-status": hold.status ?? "" };
    const bar = put(element("span", { class: "bar", title: when, ...tone }), from);
    bar.style.width = `${percent(until) - percent(from)}%`;
    const clashes = collisionsIn(hold).map(({ at }) => put(span("clash", "×"), Date.parse(at)));
    const lines = marks.map(({ at }) => put(span("tick"), at));
    const track = element("span", { class: "track", role: "img", "aria-label": when }, ...lines, bar, ...clashes);
    const parts = [isFirst && itemLink(hold.item), words("holder", hold.holder), track, ending(hold)];
    return element("li", { class: isFirst ? "hold first" : "hold" }, ...parts);
  };
  const labels = marks.filter(({ at }) => percent(at) < 90).map(({ at, label }) => put(span("tick", label), at));
  const axis = element("div", { class: "axis", "aria-hidden": "true" }, span("track", ...labels));
  const list = element("ul", { class: "holds" });
  timeline.replaceChildren(axis, list, fold("timeline", list, rows, FIRST_ROWS, drawHold));
}

// One item

/** @param {string} status */
const statusTag = (status) => element("span", { class: "tag", "data-status": status }, statusName(status));

/** @param {Card} card */
function facts(card) {
  const { work, lock } = card;
  const dated = (/** @type {string | null | undefined} */ time) => time && `${local(time)} (${age(time)} ago)`;
  /** @type {[string, string | false | null | undefined][]} */
  const all = [
    ["Where", context(card)],
    [card.status === "done" ? "Still at work" : "Holder", work?.holder],
    ["Held since", dated(work?.since)],
    ["Last sign of life", dated(work?.last_seen)],
    ["Lock expires", lock?.live && local(lock.expires)],
    ["Branch", work?.branch ?? card.branch],
    ["Blocker", card.blocker],
    ["Status since", dated(card.status_since)],
    ["Not offered", !work && card.not_offered],
    ["Place in the queue", ranks.has(card.id) && `${(ranks.get(card.id) ?? 0) + 1} of ${ranks.size}`],
    ...Object.entries(fieldsOf.get(card) ?? {}).filter(([name]) => name !== "Deps"),
    ["File", card.line ? `${card.file}:${card.line}` : card.file],
  ];
  const own = needs.get(card.id)?.filter((each) => each.kind !== "blocked") ?? [];
  all.unshift(...own.map((each) => /** @type {[string, string]} */ (["Needs a person", each.message])));
  const rows = all.flatMap(([name, value]) => (value ? [element("dt", {}, name), element("dd", {}, value)] : []));
  return element("dl", { class: "facts" }, ...rows);
}

/**
 * @template T
 * @param {string} heading
 * @param {T[]} all
 * @param {(each: T) => Child[]} parts
 */
function listed(heading, all, parts) {
  if (!all.length) return [];
  const list = element("ul", { class: "rows" });
  const row = (/** @type {T} */ each) => element("li", { class: "related" }, ...parts(each));
  const more = fold(heading, list, all, FIRST_ROWS, row);
  return [element("h3", {}, heading), list, more];
}

/** @param {Card} card */
function drawItem(card) {
  const text = element("div", { class: "text" });
  text.innerHTML = bodyOf.get(card) ?? "";
  const related = (/** @type {string} */ id) => [itemLink(id), statusTag(cards.get(id)?.status ?? "unknown")];
  const idsOf = (/** @type {(other: Card) => unknown} */ test) => board.items.filter(test).map((other) => other.id);
  const dependants = idsOf((other) => other.deps?.includes(card.id));
  const children = idsOf((other) => other.parent === card.id);
  const earlier = card.waits_for?.filter((id) => !card.deps?.includes(id) && !children.includes(id));
  find("#item-content", HTMLElement).replaceChildren(
    element("p", {}, span("id", card.id), " ", statusTag(card.status)),
    element("h2", { id: "item-title", dir: "auto" }, title(card)),
    facts(card),
    text.hasChildNodes() ? text : "",
    ...listed("Waits for", earlier ?? [], related),
    ...listed("Depends on", card.deps ?? [], related),
    ...listed("Needed by", dependants, related),
    ...listed("Part of", card.parent ? [card.parent] : [], related),
    ...listed("Parts", children, related),
    ...listed("Failed tries", card.failed ?? [], (reason) => [words("", reason)]),
    ...listed("Recent holds", holdsOf.get(card.id) ?? [], (hold) => [
      `${hold.holder}, ${local(hold.from)}`,
      ending(hold),
    ]),
  );
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
  dialog.querySelector("button")?.focus();
}

// The whole

/** @param {string} selector @param {string | false} text */
function notify(selector, text) {
  Object.assign(find(selector, HTMLElement), { textContent: text || "", hidden: !text });
}

/** @type {State | undefined} */
let drawn;

/** Only what has changed is drawn again, so that the focus returns to a card when its item is closed. */
function draw() {
  const [state, before] = [readAddress(), drawn];
  drawn = state;
  if (FILTERS.some((key) => state[key] !== before?.[key])) {
    for (const key of FILTERS) if (field(key).value !== state[key]) field(key).value = state[key];
    if (before) left.unfolded = {};
    const [shown, isFiltered] = [matchingCards(state), FILTERS.some((key) => state[key])];
    const total = `${board.items.length.toLocaleString()} ${board.items.length === 1 ? "item" : "items"}`;
    find("#matches", HTMLOutputElement).value = isFiltered ? `${shown.length.toLocaleString()} of ${total}` : total;
    find("#clear", HTMLElement).hidden = !isFiltered;
    drawColumns(shown);
    drawTimeline(matchingHolds(state, shown));
  }
  const card = cards.get(state.item);
  const unknown = FILTERS.filter((key) => field(key).value !== state[key]).map((key) => `${key} "${state[key]}"`);
  if (state.item && !card) unknown.push(`item "${state.item}"`);
  notify("#unknown", unknown.length > 0 && `This board has no ${unknown.join(", and no ")}.`);
  if (!card) dialog.close();
  else if (state.item !== before?.item) drawItem(card);
}

/** @param {string} name @param {(string | undefined)[]} values */
function offer(name, values) {
  for (const value of new Set(values)) if (value) field(name).append(new Option(value, value));
}

/** @param {MouseEvent} event */
function onClick({ target, clientX }) {
  if (!(target instanceof Element)) return;
  const { item, group } = target.closest("button")?.dataset ?? {};
  if (item) go({ item });
  if (group) {
    go({ group });
    form.scrollIntoView();
  }
  if (target === dialog && clientX < dialog.getBoundingClientRect().left) dialog.close();
}

// Under `--watch`

/** The index of each of its ancestors among their siblings. @param {Element} inner @returns {number[]} */
function pathTo(inner) {
  const parent = inner.parentElement;
  return parent ? [...pathTo(parent), [...parent.children].indexOf(inner)] : [];
}

function reload() {
  const active = document.activeElement;
  if (active instanceof HTMLElement) {
    const caret = active instanceof HTMLInputElement ? active.selectionStart : null;
    left.focus = { path: pathTo(active), item: active.dataset.item, caret };
  }
  history.replaceState({ ...left, scroll: scrollY }, "");
  location.reload();
}

/** An item keeps the focus even if it has moved to another column. */
function returnToPlace() {
  if (!left.focus) return;
  const { path, item, caret } = left.focus;
  /** @type {Element | undefined} */
  let found = document.documentElement;
  for (const index of path) found = found?.children[index];
  if (item && found?.getAttribute("data-item") !== item) {
    found = [...document.querySelectorAll("[data-item]")].find((each) => each.getAttribute("data-item") === item);
  }
  if (found instanceof HTMLElement) found.focus({ preventScroll: true });
  if (found instanceof HTMLInputElement) found.setSelectionRange(caret, caret);
  scrollTo(0, left.scroll);
}

/** The file is written anew. The page follows, but not from under a reader's hands. @param {DOMStringMap} watch */
function follow({ reload: seconds, written, trouble }) {
  const pause = Number(seconds) * 1000;
  const why = trouble || (Date.now() - Number(written) > 3 * pause + 10_000 && "the watcher has stopped or hangs");
  notify("#stale", why && `This board is stale, as of ${local(board.now)}: ${why}. It will catch up by itself.`);
  let timer = 0;
  const wait = () => {
    window.clearTimeout(timer);
    timer = window.setTimeout(() => (dialog.open ? wait() : reload()), pause);
  };
  for (const name of ["keydown", "pointerdown", "wheel", "scroll"]) addEventListener(name, wait, { passive: true });
  wait();
}

for (const time of document.querySelectorAll("time")) time.textContent = local(time.dateTime);
for (const link of document.querySelectorAll("[data-item]")) {
  link.replaceWith(itemLink(link.getAttribute("data-item") ?? ""));
}
for (const [index, list] of document.querySelectorAll("[data-fold]").entries()) {
  const rows = [...list.children];
  list.replaceChildren();
  list.after(fold(`overview ${index}`, list, rows, Number(list.getAttribute("data-fold")), (row) => row));
}
const statuses = board.columns.map(({ status }) => statusName(status));
const groups = board.progress.map(({ name }) => name);
offer("status", statuses);
offer("group", groups);
offer("holder", [...board.items.map((card) => card.lock?.holder), ...board.holds.map((hold) => hold.holder)].sort());
offer("priority", board.items.map((card) => card.priority).sort());

form.addEventListener("input", () => go(Object.fromEntries(FILTERS.map((key) => [key, field(key).value]))));
form.addEventListener("submit", (event) => event.preventDefault());
find("#clear", HTMLElement).addEventListener("click", () => {
  go(Object.fromEntries(FILTERS.map((key) => [key, ""])));
  field("q").focus();
});
dialog.addEventListener("close", () => dialog.open || go({ item: "" }));
addEventListener("click", onClick);
addEventListener("hashchange", draw);
addEventListener("keydown", (event) => {
  if (event.key !== "/" || dialog.open || event.target === field("q")) return;
  event.preventDefault();
  field("q").focus();
});
if (document.body.dataset.reload) follow(document.body.dataset);
find("#explorer", HTMLElement).hidden = board.items.length === 0;
draw();
returnToPlace();
