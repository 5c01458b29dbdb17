#!/usr/bin/env bash
# Multi30k from English: search, retrain, and score on test2016.
# usage: multi30k.sh FOLDER de|fr|cs OUT [OPTION OF revdarts run...]
#
# FOLDER holds the dataset's task 1 raw files, such as train.en.gz. Those that are missing are downloaded into it.
# The data is for non-commercial research and teaching: Elliott, Frank, Sima'an and Specia (2016) for English and
# German, Elliott et al. (2017) for French, Barrault et al. (2018) for Czech.
set -euo pipefail

here=$(dirname "${BASH_SOURCE[0]}")
revdarts=${REVDARTS:-$here/../../build/revdarts}
repository=${MULTI30K_URL:-https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw}

if (($# < 3)) || [[ ! $2 =~ ^(de|fr|cs)$ ]]; then
  echo "usage: multi30k.sh FOLDER de|fr|cs OUT [OPTION...]" >&2
  exit 2
fi
folder=$1 language=$2 out=$3
shift 3

# verify FILE NAME
verify() {
  local found
  found=$(sha256sum <"$1")
  grep --quiet --line-regexp --fixed-strings "${found:0:64}  $2" "$here/multi30k.sha256" && return
  echo "$1 is not Multi30k's $2: its checksum is ${found:0:64}. Delete it to download it again." >&2
  return 1
}

for name in {train,val,test_2016_flickr}.{en,"$language"}.gz; do
  if [[ -f $folder/$name ]]; then
    verify "$folder/$name" "$name"
  else
    mkdir -p "$folder"
    curl --fail --silent --show-error --location --output "$folder/$name.part" "$repository/$name"
    verify "$folder/$name.part" "$name"
    mv "$folder/$name.part" "$folder/$name"
  fi
done

exec "$revdarts" run --out "$out" --train "$folder"/train.{en,"$language"}.gz --valid "$folder"/val.{en,"$language"}.gz \
  --test "$folder"/test_2016_flickr.{en,"$language"}.gz "$@"
