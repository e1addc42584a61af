# shellcheck shell=bash disable=SC2034
requests=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/pulls
open='state=open&per_page=100'
for_trunk='.[] | select(.base.ref == env.TRUNK and .head.repo.id == .base.repo.id) | .head.ref'
# shellcheck disable=SC2016
new_request='{head: $branch, base: env.TRUNK, title: $title}'
