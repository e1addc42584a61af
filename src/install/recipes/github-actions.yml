# Written by `backlock install --ci`. Edit it as you like: backlock changes only BACKLOCK_SOURCE, when you give --source.
name: backlock

on:
  pull_request:
@GITHUB@  merge_group:
  push:
    branches: ["@TRUNK@"]

env:
  # A release archive as URL#sha256=SUM, or a repository as URL#COMMIT. Leave it empty if the runner has backlock.
  BACKLOCK_SOURCE: ""

permissions:
  contents: read

jobs:
  rules:
    if: github.event_name != 'push'
    runs-on: ubuntu-latest
    steps:
      - uses: actions/cache@v4
        with:
          path: ~/.backlock
          key: backlock-${{ runner.os }}-${{ runner.arch }}-${{ env.BACKLOCK_SOURCE }}
      - name: Install backlock
        env:
          BACKLOCK_SOURCE_TOKEN: ${{ secrets.BACKLOCK_SOURCE_TOKEN }}
        run: |
          root=$HOME/.backlock
          @INSTALL@
          echo "$root/bin" >>"$GITHUB_PATH"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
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
      pull-requests: write
    steps:
      # This comes before the checkout, which puts a token that can write on the disk.
      - uses: actions/cache@v4
        with:
          path: ~/.backlock
          key: backlock-${{ runner.os }}-${{ runner.arch }}-${{ env.BACKLOCK_SOURCE }}
      - name: Install backlock
        env:
          BACKLOCK_SOURCE_TOKEN: ${{ secrets.BACKLOCK_SOURCE_TOKEN }}
        run: |
          root=$HOME/.backlock
          @INSTALL@
          echo "$root/bin" >>"$GITHUB_PATH"
@GITHUB@      # An app's token lasts an hour, so each run makes its own.
@GITHUB@      - id: app
@GITHUB@        if: vars.BACKLOCK_APP_ID != ''
@GITHUB@        uses: actions/create-github-app-token@v2
@GITHUB@        with:
@GITHUB@          app-id: ${{ vars.BACKLOCK_APP_ID }}
@GITHUB@          private-key: ${{ secrets.BACKLOCK_APP_KEY }}
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          # A push with the job's own token starts no checks on a request.
          token: ${{ @APP@secrets.BACKLOCK_TOKEN || github.token }}
      - name: Sync the task files, and mend the requests
        env:
          BACKLOCK_TOKEN: ${{ @APP@secrets.BACKLOCK_TOKEN || github.token }}
          TRUNK: "@TRUNK@"
        run: |
          @GITHUB-API@
          @LAND@
