# shellcheck shell=bash
# The system packages that ./dev needs, and their installation.

library_packages=(libhwy-dev libhwloc-dev libcli11-dev libfmt-dev libspdlog-dev nlohmann-json3-dev
  libasio-dev libssl-dev libucx-dev libpmix-dev libdnnl-dev libcsv-dev libgtest-dev libgmock-dev librapidcheck-dev)
# shellcheck disable=SC2034  # used by ./dev
build_packages=(g++ cmake ninja-build pkg-config dpkg-dev file iproute2 openssl openmpi-bin "${library_packages[@]}")

# Installs those of the named packages that are missing. Where it cannot, it lists them and carries on,
# since they may have been installed some other way.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian or Ubuntu; install your system's equivalents of: $*"
    return
  fi

  local package installed missing=() as_root=()
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null || true)
  for package; do
    grep -qxF "installed $package" <<<"$installed" || missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      say "there is no sudo here; as root, run: apt-get install ${missing[*]}"
      return
    fi
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  "${as_root[@]}" apt-get update -qq || say "some package lists could not be updated; trying with the rest"
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends --no-remove \
    -o DPkg::Lock::Timeout=120 "${missing[@]}"
}
