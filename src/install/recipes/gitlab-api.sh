# shellcheck shell=bash disable=SC2034
requests=$CI_API_V4_URL/projects/$CI_PROJECT_ID/merge_requests
open='state=opened&per_page=100'
for_trunk='.[] | select(.target_branch == env.TRUNK and .source_project_id == .target_project_id) | .source_branch'
# shellcheck disable=SC2016
new_request='{source_branch: $branch, target_branch: env.TRUNK, title: $title, remove_source_branch: true}'
