# shellcheck shell=bash
# Creates conda environments, with a downloaded micromamba where the machine has no package manager for them.

readonly micromamba_version=2.3.3-0

# Downloads micromamba to $1, once it matches the checksum published beside it.
download_micromamba() {
  local target=$1 platform url expected found
  case "$(uname -s)-$(uname -m)" in
    Linux-x86_64) platform=linux-64 ;;
    *)
      echo "./dev supports Linux on x86-64. Elsewhere, build with CMake: see docs/building.md." >&2
      return 1
      ;;
  esac
  url=${REVDARTS_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}
  url=$url/$micromamba_version/micromamba-$platform
  mkdir -p "$(dirname "$target")"
  echo "Downloading $url" >&2
  curl --fail --silent --show-error --location --output "$target.part" "$url" || return 1
  expected=$(curl --fail --silent --show-error --location "$url.sha256") || return 1
  found=$(sha256sum <"$target.part")
  if [[ ${found:0:64} != "${expected:0:64}" ]]; then
    rm "$target.part"
    echo "The download of $url has checksum ${found:0:64}, but ${expected:0:64} is published." >&2
    return 1
  fi
  chmod +x "$target.part"
  mv "$target.part" "$target"
}

package_manager() {
  local name own=${root:?}/.tools/micromamba
  for name in micromamba mamba conda; do
    if command -v "$name"; then return; fi
  done
  [[ -x $own ]] || download_micromamba "$own" || return 1
  echo "$own"
}

# Makes the folder $2 hold the environment that the file $1 describes.
ensure_environment() {
  local file=$1 prefix=$2 manager
  if cmp --silent "$file" "$prefix/created-from.yml"; then return; fi
  manager=$(package_manager) || return 1
  echo "Creating $prefix" >&2
  rm -rf "$prefix"
  "$manager" env create --yes --prefix "$prefix" --file "$file" >&2
  # micromamba can fail to solve and still exit with 0.
  [[ -d $prefix/conda-meta ]] || return 1
  cp "$file" "$prefix/created-from.yml"
}
