#!/usr/bin/env bash
# Usage: debian_package.sh BUILD_FOLDER
# Makes the .deb and checks, without installing it, that it names what it needs and takes no other package's files.
set -euo pipefail
command -v dpkg-shlibdeps >/dev/null || { echo "skipped: dpkg-dev is not installed" && exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cpack --config "$1/CPackConfig.cmake" -B "$work"
cd "$work"
dpkg-deb --extract symra_*.deb root
depends=$(dpkg-deb --field symra_*.deb Depends)

words() { grep -oE '\b[a-z][a-z0-9.+-]+' <<<"$1"; }

# The modules count too, though nothing links them. cuBLAS comes with CUDA, which need not be a package.
dpkg-query --search '*/lib*.so.*' '*/ld-*.so.*' >owners
needed=$(find root -type f \( -name '*.so*' -o -name symra \) -exec objdump -p {} + |
  awk '$1 == "NEEDED" && $2 !~ /^lib(symra|cublas)/ { print $2 }' | sort -u)
[[ $needed == *libssl* ]]
for library in $needed; do
  names=$(grep "/$library\$" owners | cut -d: -f1 | xargs -r dpkg-query --show --showformat "\${Package} \${Provides}\n")
  grep -qxFf <(words "$names") <(words "$depends") || { echo "$library is not in: $depends" && exit 1; }
done

mapfile -t files < <(find root -not -type d -printf '/%P\n')
if { dpkg-query --search "${files[@]}" 2>/dev/null || true; } | grep -v '^symra: '; then
  echo "these files belong to other packages" && exit 1
fi

env -i root/usr/bin/oshrun.symra -n 2 root/usr/bin/symra --version
