name: Book

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  PYTHONUTF8: "1"
  PIP_NO_CACHE_DIR: "1" # PyTorch for Linux is several GB, and a runner's disk is small

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.13", bin: bin }
          - { os: macos-latest, python: "3.12", bin: bin }
          - { os: windows-latest, python: "3.12", bin: Scripts }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - name: Keep line endings as they are committed
        run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # `make test` with the slow tests too, spelt out because the Makefile needs POSIX paths.
      - run: python scripts/bootstrap.py
      - run: >-
          .venv/${{ matrix.bin }}/python -m pytest -n logical -m "not corpus and not browser"
          tests --nbval solutions

  site:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint
      - run: make book
      - name: Test the site, the PDF and JupyterLab in a browser
        run: .venv/bin/python -m pytest -n logical -m browser
      - name: Check that the notebooks install from the address in _config.yml
        run: make labs && git diff --exit-code
      - if: vars.EDITION == 'student'
        run: make student
      - uses: actions/upload-pages-artifact@v4
        with:
          path: ${{ vars.EDITION == 'student' && '_build/student/html' || '_build/html' }}

  publish:
    if: github.event_name != 'pull_request' && github.ref_name == github.event.repository.default_branch
    # A failure on one system shows in `test`, and does not hold back a site that has passed.
    needs: site
    runs-on: ubuntu-latest
    timeout-minutes: 15
    concurrency: pages
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4
