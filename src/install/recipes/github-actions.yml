# Written by `backlock install --ci`. Edit it as you like: backlock changes only BACKLOCK_SOURCE, when you give --source.
name: backlock

on:
  pull_request:
  merge_group:
  push:
    branches: ["@TRUNK@"]

env:
  # The URL#COMMIT that backlock is built from. Leave it empty if the runner has backlock.
  BACKLOCK_SOURCE: ""

permissions:
  contents: read

jobs:
  rules:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/cache@v4
        with:
          path: ~/.backlock
          key: backlock-${{ runner.os }}-${{ runner.arch }}-${{ env.BACKLOCK_SOURCE }}
      - name: Install backlock
        run: |
          root=$HOME/.backlock
          @BUILD@
          echo "$root/bin" >>"$GITHUB_PATH"
      - name: Judge the request's commits
        env:
          BASE: ${{ github.event.merge_group.base_sha || format('origin/{0}', github.base_ref) }}
          TIP: ${{ github.event.merge_group.head_sha || github.event.pull_request.head.sha }}
        run: backlock check --range "$BASE..$TIP" --format github

  land:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    concurrency: backlock-land
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # A push with the job's own token starts no checks on the mended request.
          token: ${{ secrets.BACKLOCK_TOKEN || github.token }}
      - uses: actions/cache@v4
        with:
          path: ~/.backlock
          key: backlock-${{ runner.os }}-${{ runner.arch }}-${{ env.BACKLOCK_SOURCE }}
      - name: Install backlock
        run: |
          root=$HOME/.backlock
          @BUILD@
          echo "$root/bin" >>"$GITHUB_PATH"
      - name: Bring the files level, and mend the requests
        env:
          TRUNK: "@TRUNK@"
        run: |
          @LAND@
