#!/usr/bin/env bash
# Usage: installed.sh BUILD_FOLDER
# Installs Symra, moves it, and uses it as the manual says: the README's program through pkg-config, and a kernel
# through CMake. It also checks that the manual's table of settings is current.
set -euo pipefail
source_folder=$(dirname "$(readlink -f "$0")")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cd "$work"

# shellcheck disable=SC2016  # the backquotes are Markdown's
sed -n '/^```cpp$/,/^```$/{/^```/d;p}' "$source_folder/README.md" >hello.cpp
diff hello.cpp "$source_folder/examples/hello.cpp"
read -ra flags < <(pkg-config --cflags --libs "$(find "$work/prefix" -name symra.pc)")
c++ hello.cpp "${flags[@]}" -o hello
env -i prefix/bin/symra run -n 2 ./hello
"$source_folder/tests/openshmem/programs.sh" prefix/bin first-only
env -i prefix/bin/symra matmul -n 2 --shape 3,5,7 --workspace 1M

cp "$source_folder/examples/ring.cpp" .
cat >CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(user CXX)
find_package(symra REQUIRED)
if(SYMRA_HAS_CUDA)
  enable_language(CUDA)
endif()
add_executable(ring)
symra_kernel_sources(ring ring.cpp)
target_link_libraries(ring PRIVATE symra::symra)
END
cmake -B user -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build user
env -i prefix/bin/symra run -n 3 user/ring

diff <(prefix/bin/symra info --settings-table) <(grep -E '^\| (Variable|--- \| --- \| ---|`SYMRA_)' "$source_folder/docs/settings.md")
