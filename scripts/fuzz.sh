# shellcheck shell=bash
# ./dev fuzz.

# run_fuzzers [SECONDS [NAME...]]
run_fuzzers() {
  local seconds=${1:-60} names=("${@:2}") name
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || refuse "fuzz takes a number of seconds, not \"$seconds\""
  ((${#names[@]})) || mapfile -t names < <(ls tests/fuzz/seeds)
  for name in "${names[@]}"; do
    [[ -d tests/fuzz/seeds/$name ]] || refuse "there is no fuzzer \"$name\""
  done

  need_packages clang-19 libclang-rt-19-dev
  build_preset fuzz "${names[@]/#/fuzz_}"
  for name in "${names[@]}"; do
    # New inputs go to the first folder.
    mkdir -p "build-fuzz/corpus/$name"
    "build-fuzz/bin/fuzz_$name" -max_total_time="$seconds" -max_len=20000 -artifact_prefix="build-fuzz/$name-" \
      "build-fuzz/corpus/$name" "tests/fuzz/seeds/$name"
  done
}
