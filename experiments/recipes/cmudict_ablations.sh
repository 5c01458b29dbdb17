#!/usr/bin/env bash
# The paper's ablations on CMUdict: for each, a search and a retraining at one size, scored on validation words.
# usage: cmudict_ablations.sh CORPUS OUT [OPTION OF revdarts compare...]
#
# CORPUS is the corpus.h5 that cmudict.sh leaves.
set -euo pipefail

revdarts=${REVDARTS:-$(dirname "${BASH_SOURCE[0]}")/../../build/revdarts}

if (($# < 2)); then
  echo "usage: cmudict_ablations.sh CORPUS OUT [OPTION...]" >&2
  exit 2
fi
corpus=$1 out=$2
options=("${@:3}")

# ablation NAME [OPTION...]
ablation() {
  echo "$1"
  "$revdarts" compare --data "$corpus" --config cmudict --genotype search --width 96 --parameters 300K \
    --metric exact --out "$out/$1" "${@:2}" "${options[@]}"
}

ablation defaults
ablation no-repairs --set search.families=false --set search.drop_stages=0 --set search.fixing=0 \
  --set search.selection=argmax
ablation splits-3-4 --set space.encoder_splits=3 --set space.decoder_splits=4
ablation mean-pooling --set space.pooling=mean
ablation block-of-1 --set space.block_layers=1
ablation search-width-48 --set search.width=48
ablation single-path --config single-path
ablation plain-darts --config plain-darts
ablation post-norm --set space.norm=post
ablation second-order --set search.order=2
