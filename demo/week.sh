# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # it shares variables with demo/run
# For demo/run, whose functions it uses: a week in which two people and two agents work through three epics.
# It ends in the clone `shop`, on Friday afternoon.

# epic FOLDER: a backlog file, from lines of `ID|title|Status|Priority|Deps|text`.
epic() {
  mkdir -p "backlog/$1"
  while IFS='|' read -r id title state priority deps text; do
    printf '\n### %s — %s\n\n| Field | Value |\n|---|---|\n' "$id" "$title"
    printf '| Status | %s |\n| Priority | %s |\n| Deps | %s |\n| Lock | — |\n\n%b\n' "$state" "$priority" "$deps" "$text"
  done | { echo "# $1" && cat; } >"backlog/$1/BACKLOG.md"
}

# by HOLDER DAY TIME COMMAND...: in that holder's clone, on that day of May.
by() {
  as "week/$1" "$3" "$2"
  export BACKLOCK_HOLDER="$1"
  shift 3
  "$@" >"$world/said" 2>&1 || fail "$* said: $(cat "$world/said")"
}

start() { git fetch -q && git switch -q --no-track -c "$2" origin/main && backlock acquire "$1" --ttl "$3"; }

code() {
  branch=$(git branch --show-current)
  echo "// $*" >>"$branch.rs"
  git add -A && git commit -qm "$*" && git -c core.hooksPath=/dev/null push -q origin "$branch"
}

finish() { code "Finish $1" && backlock "done" "$1"; }

land() { git pull -q && git merge -q --no-ff "origin/$1" && git push -q; }

# As someone does who has neither backlock nor a fresh clone.
take_by_hand() {
  git switch -q --no-track -c "$3" origin/main
  file=backlog/$4/BACKLOG.md
  type_lock "$1" "$BACKLOCK_HOLDER@$2"
  git -c core.hooksPath=/dev/null commit -qam "Lock $1" && git -c core.hooksPath=/dev/null push -q origin "$3"
}

mkdir "$world/week"
git init -q --bare "$world/week/remote.git"
git init -q "$world/week/shop"
as week/shop 08:00 01
epic checkout <<'ITEMS'
BL-0001|Keep the cart across devices|done|P1|—|The cart follows the account.
BL-0002|Pay by card|ready|P0|—|Take card payments through the provider's hosted form.
BL-0003|Refund an order|ready|P1|BL-0002|Refund all of an order, or single lines.\n\n- [x] Agree the rules with support\n- [ ] Add `POST /orders/{id}/refund`\n- [ ] Mail the customer\n\nA refund is **never** larger than what was paid.
BL-0004|Pay by invoice|ready|P1|—|For business customers only.
BL-0005|Show shipping costs in the cart|ready|P1|—|Estimate them from the postcode.
BL-0006|Mail a receipt after a refund|ready|P2|BL-0003|Use the order mail's layout.
BL-0007|Gift cards|backlog|P3|—|Sold in fixed amounts.
ITEMS
epic reports <<'ITEMS'
BL-0008|Export orders as CSV|ready|P1|—|One row for each order line, in UTF-8.
BL-0009|Mail the export every night|ready|P2|BL-0008|Send it to the address in the shop's settings.
BL-0010|Chart the week's sales|ready|P2|—|By day and by product.
BL-0011|Report VAT by country|ready|P1|—|For each quarter.
BL-0012|Forecast stock|backlog|P3|—|From the last twelve weeks.
ITEMS
epic accounts <<'ITEMS'
BL-0013|Sign up by mail|done|P0|—|With a link that lasts an hour.
BL-0014|Rate-limit the login form|ready|P0|—|Five failed attempts lock the account for a minute.
BL-0015|Reset a password|ready|P1|—|The link works once.
BL-0016|Delete an account|ready|P2|—|Orders stay, without the name.
BL-0017|Sign in with a passkey|ready|P2|—|Beside the password, not in its place.
BL-0018|Dark mode|backlog|P3|—|Follow the system's choice.
ITEMS
backlock init >/dev/null
git add -A
git commit -qm "Start the shop"
git remote add origin "$world/week/remote.git"
git push -qu origin main
for name in ann-laptop bob-desk agent-1 agent-2; do
  git clone -q "$world/week/remote.git" "$world/week/$name"
done

by ann-laptop 04 09:00 start BL-0002 card 10h
by agent-1 04 10:00 start BL-0014 rate-limit 8h
by agent-1 04 15:30 finish BL-0014
by ann-laptop 04 17:40 finish BL-0002
by shop 05 09:00 land rate-limit
by bob-desk 05 09:30 start BL-0004 invoice 8h
by agent-2 05 11:00 start BL-0008 export 12h
by shop 05 14:00 land card
by bob-desk 05 16:00 backlock release BL-0004 --status blocked --blocker "Legal has not approved the terms"
by agent-2 05 20:00 finish BL-0008
by shop 06 10:00 land export
by agent-1 06 10:30 start BL-0016 delete-account 8h
by agent-1 06 14:00 backlock release BL-0016
by ann-laptop 06 17:00 start BL-0003 refunds 24h
by agent-2 07 08:00 start BL-0010 sales-chart 12h
by bob-desk 07 09:00 start BL-0015 password-reset 10h
by ann-laptop 07 16:00 backlock refresh --ttl 24h
by bob-desk 07 17:30 finish BL-0015
by agent-1 08 06:00 start BL-0011 vat-report 12h
by bob-desk 08 09:00 take_by_hand BL-0011 2026-05-08T17:00Z vat reports
by agent-2 08 11:00 start BL-0005 shipping 8h
by agent-2 08 14:40 backlock claim src/cart --intent "add shipping to the total"
by ann-laptop 08 14:45 code "Refund single lines"
by agent-1 08 14:55 code "Sum VAT by country"
by shop 08 15:00 git pull -q
