# shellcheck shell=sh
git symbolic-ref refs/remotes/origin/HEAD "refs/remotes/origin/$TRUNK"
status=0
backlock sync --push || status=$?
# A request that needs a person is named in the log, and is no failure of the trunk's.
backlock mend --push || [ $? = 1 ]
exit "$status"
