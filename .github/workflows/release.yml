name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: stable
          check-latest: true # a runner's own Go may lack the latest security fixes
          cache: false
      - run: go test -count=1 ./...
        env:
          PGOGATE_PUBLISH: "0" # many tests fail a gate on purpose
          PGOGATE_CHROMIUM: google-chrome
      - run: go run ./tools/release "$GITHUB_REF_NAME"
      - uses: actions/upload-artifact@v7
        with:
          name: dist
          path: dist

  # Every archive runs the demo on its own platform, with no checkout.
  demo:
    needs: build
    strategy:
      matrix:
        include:
          - { runner: ubuntu-latest, platform: linux_amd64 }
          - { runner: ubuntu-24.04-arm, platform: linux_arm64 }
          - { runner: macos-15-intel, platform: darwin_amd64 }
          - { runner: macos-latest, platform: darwin_arm64 }
          - { runner: windows-latest, platform: windows_amd64 }
          - { runner: windows-11-arm, platform: windows_arm64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 10
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
      - shell: bash
        env:
          NAME: pgogate_${{ github.ref_name }}_${{ matrix.platform }}
        run: |
          if [[ -e $NAME.zip ]]; then unzip -q "$NAME.zip"; else tar -xzf "$NAME.tar.gz"; fi
          "./$NAME/pgogate" demo

  # gate/pgotest is a module of its own, so Go finds its versions under tags that start with its
  # folder. It runs the command of its own version, so both tags must name one commit.
  tag:
    needs: demo
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - name: Tag gate/pgotest
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          tag=gate/pgotest/$GITHUB_REF_NAME
          # A second run finds the tag there. One on another commit is never moved, and fails the job.
          if [[ $(gh api "repos/$GITHUB_REPOSITORY/commits/tags/$tag" --jq .sha) != "$GITHUB_SHA" ]]; then
            gh api "repos/$GITHUB_REPOSITORY/git/refs" -f ref="refs/tags/$tag" -f sha="$GITHUB_SHA"
          fi

  publish:
    needs: tag
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: dist
          path: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
