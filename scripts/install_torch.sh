#!/bin/sh
# On Linux, pip's usual torch brings gigabytes of CUDA libraries. Without an NVIDIA GPU, get a CPU build first.
# If none can be had, the main install falls back to the usual one.
python=$1
"$python" -c "import torch" 2>/dev/null && exit 0
[ "$(uname)" = Linux ] || exit 0
nvidia-smi -L >/dev/null 2>&1 && exit 0
"$python" -m pip install "torch==2.13.0+cpu" 2>/dev/null ||
    "$python" -m pip install torch --index-url https://download.pytorch.org/whl/cpu ||
    echo "No CPU build of torch was found; installing the usual one." >&2
