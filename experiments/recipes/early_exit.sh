#!/usr/bin/env bash
# Trains the early-exit preset in each way, and plain decoders beside it. plot_exits.py then measures them.
# usage: early_exit.sh CORPUS OUT [OPTION FOR EVERY TRAINING...]
#
# The same command resumes.
set -euo pipefail

revdarts=${REVDARTS:-$(dirname "${BASH_SOURCE[0]}")/../../build/revdarts}

if (($# < 2)); then
  echo "usage: early_exit.sh CORPUS OUT [OPTION...]" >&2
  exit 2
fi
corpus=$1 out=$2
options=("${@:3}")

# train NAME [OPTION...]
train() {
  "$revdarts" retrain --data "$corpus" --genotype transformer --config early-exit --out "$out/$1" "${@:2}" "${options[@]}"
  # A time limit stops a training without failing.
  [[ -f $out/$1/model.h5 ]] || exit 0
}

train preset
sharp=(--set retrain.exits.smoothing=0)
train likelihood "${sharp[@]}"
train correctness "${sharp[@]}" --set retrain.exits.oracle=correctness
train mixed "${sharp[@]}" --set retrain.exits.training=mixed --set retrain.exits.samples=1 --set retrain.exits.halting_from=0.8
for layers in 1 2 6; do
  train "plain-$layers" --set retrain.exits.training=none --set retrain.decoder_layers="$layers"
done
