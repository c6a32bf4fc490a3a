#!/usr/bin/env bash
# Usage: exports.sh BUILD_FOLDER
# Each installed library exports only names from the installed headers, and what cmake/exports.map marks as private.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work" >/dev/null
cd "$work"

# Macros make most of the C names, so the headers go through the preprocessor. Other libraries' lines are dropped.
find include -name '*.h' -printf '#include "%p"\n' -o -name '*.hpp' -not -path '*/kernel/*' -printf '#include "%p"\n' |
  c++ -std=c++20 -E -Iinclude -Iinclude/symra/shmem -x c++ - |
  awk '/^# [0-9]/ { ours = $3 ~ /^"(\.\/)?include\//; next } ours' | tr -cs '[:alnum:]_' '\n' | sort -u >declared

mapfile -t libraries < <(find . -type f -name '*.so*')
((${#libraries[@]} > 0))
nm --dynamic --defined-only --demangle --print-file-name "${libraries[@]}" | awk '
  NR == FNR { declared[$0]; next }
  $2 == "A" || /@@SYMRA_PRIVATE$/ { next }
  {
    name = $0
    sub(/^[^ ]+ . ((typeinfo|typeinfo name|vtable) for )?/, "", name)
    sub(/(operator|[[(@]).*/, "", name)
    public = /@@SYMRA$/ && name ~ /^symra::|^[A-Za-z0-9_]+$/
    split(name, words, /[:~]+/)
    for (i in words) if (words[i] != "" && !(words[i] in declared)) public = 0
    if (public) ++checked; else { print "not public: " $0; ++leaked }
  }
  END { print checked " public symbols"; exit leaked || !checked }' declared -
