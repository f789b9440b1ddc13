name: release
on:
  push:
    tags: ["v[0-9]*"]
permissions:
  contents: read
jobs:
  check:
    uses: ./.github/workflows/ci.yaml
  publish:
    needs: check
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: make dist VERSION="$GITHUB_REF_NAME"
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/release/*
        env:
          GH_TOKEN: ${{ github.token }}
