name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # Tests that read other people's maps, models and sounds skip here, since those are not in the repository.
  linux:
    runs-on: ubuntu-latest
    container: python:${{ matrix.python }}-bookworm # where ./dev is root, and installs the system packages
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.15"]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: ./dev test

  # These runners have no OpenGL 3.3, and tests/system needs X11 and /proc.
  others:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        system: [macos-latest, windows-latest]
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python dev sim gorge --record win.tape
      - run: python dev verify gorge win.tape
      - run: python dev test tests/sim_proc tests/audio_proc tests/tercet tests/portability -n auto
