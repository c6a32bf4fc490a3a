#!/usr/bin/env bash
# Usage: installed.sh BUILD_FOLDER
# Installs Symra, moves it, and uses it as the manual says: through pkg-config, oshcc and CMake, and in ways that load
# its modules. It also checks that the manual's table of settings is current.
set -euo pipefail
source_folder=$(dirname "$(readlink -f "$0")")/..
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cmake --install "$1" --prefix "$work/first" >/dev/null
mv "$work/first" "$work/prefix"
cd "$work"

examples=$work/prefix/share/doc/symra/examples
read -ra flags < <(pkg-config --cflags --libs "$(find "$work/prefix" -name symra.pc)")
c++ "$examples/hello.cpp" "${flags[@]}" -o hello
env -i prefix/bin/symra run -n 2 ./hello
"$source_folder/tests/openshmem/programs.sh" prefix/bin first-only
env -i prefix/bin/symra matmul -n 2 --shape 3,5,7 --workspace 1M
env -i prefix/bin/symra perf -n 2 ping-pong --from kernel --sizes 8 --seconds 0.01

# A library that is found only through the build folder or the environment would fail on another machine.
for file in prefix/bin/symra $(find prefix -type f -name '*.so*'); do
  if env -i ldd "$file" | grep -E 'not found|libsymra' | grep -vF "=> $(readlink -f prefix)/"; then exit 1; fi
done
if [[ $(find prefix -name libsymra_ucx.so) ]]; then env -i SYMRA_LINKS=network prefix/bin/symra run -n 2 ./hello; fi

cp "$examples"/{ring,tensor_parallel}.cpp .
# shellcheck disable=SC2016  # the backquotes are Markdown's
sed -n '/^```cmake$/,/^```$/{/^```/d;p}' "$source_folder/docs/installing.md" >CMakeLists.txt
cat >>CMakeLists.txt <<'END'
add_executable(tensor_parallel tensor_parallel.cpp)
target_link_libraries(tensor_parallel PRIVATE symra::fused)
END
cmake -B user -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build user
env -i prefix/bin/symra run -n 3 user/ring
env -i prefix/bin/symra run -n 2 user/tensor_parallel
c++ user/CMakeFiles/tensor_parallel.dir/*.o "${flags[@]}" -lsymra_fused -o fused
env -i ./fused

# A project without C++.
mkdir in_c
cp "$source_folder/tests/openshmem/scenarios.c" in_c
cat >in_c/CMakeLists.txt <<'END'
cmake_minimum_required(VERSION 3.25)
project(user C)
find_package(symra REQUIRED)
add_executable(scenarios scenarios.c)
target_link_libraries(scenarios PRIVATE symra::shmem)
END
cmake -S in_c -B in_c/build -G Ninja -DCMAKE_PREFIX_PATH="$work/prefix" >/dev/null
cmake --build in_c/build
env -i prefix/bin/oshrun -n 3 in_c/build/scenarios

diff <(prefix/bin/symra info --settings-table) <(grep -E '^\| (Variable|--- \| --- \| ---|`SYMRA_)' "$source_folder/docs/settings.md")
