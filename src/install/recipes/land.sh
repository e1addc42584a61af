# shellcheck shell=bash disable=SC2154
api() {
  printf 'Authorization: Bearer %s' "$BACKLOCK_TOKEN" | curl -sS --fail-with-body -H @- -H 'Content-Type: application/json' "$@"
}
git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/$TRUNK"
status=0
synced=$(backlock sync --push --json) || status=$?
echo "$synced"

# Only the host knows which requests are open, and where each is aimed.
branches=() is_proposed=
for ((page = 1; ; page++)); do
  listed=$(api "$requests?$open&page=$page") || { echo "$listed" >&2 && exit 1; }
  count=$(jq length <<<"$listed")
  [ "$count" != 0 ] || break
  for branch in $(jq -r "$for_trunk" <<<"$listed"); do
    if [ "$branch" = backlock/sync ]; then
      is_proposed=yes
    elif git show-ref --quiet --verify "refs/remotes/origin/$branch"; then
      branches+=("$branch")
    fi
  done
done

# A protected trunk takes the sync only through a request.
if [[ $(jq -r .branch <<<"$synced") == backlock/sync && -z $is_proposed ]]; then
  api "$requests" --data "$(jq -n --arg branch backlock/sync --arg title 'Sync the task files' "$new_request")" || status=$?
fi
# Exit 1 is for a request that needs a person, which is no failure of the trunk's. A denied push is 4.
[ ${#branches[@]} = 0 ] || backlock mend --push -- "${branches[@]}" || [ $? = 1 ] || status=1
exit "$status"
