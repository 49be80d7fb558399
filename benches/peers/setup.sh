#!/usr/bin/env bash
# Installs the peers under benches/peers/installed. Needs cargo and micromamba.
set -eu
cd "$(dirname "$0")"
prefix="$PWD/installed/python"

# libmata is built from source, and needs these versions.
if [ ! -d "$prefix" ]; then
  micromamba create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    python=3.13 pip gcc=14 gxx=14 cmake make
fi
micromamba run --prefix "$prefix" python -m pip install libmata==1.32.44 faudes==2.34.5

cargo build --release --locked --target-dir installed/merc
