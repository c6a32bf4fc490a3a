# shellcheck shell=bash
# ./dev lint and ./dev format.

python_tools=.cache/lint-venv

# Sorts the named files, or else all that git does not ignore, into cxx_files, python_files and shell_files.
classify_files() {
  local file files=("$@") first_line
  cxx_files=() python_files=() shell_files=()
  if (($# == 0)); then
    need_packages git
    mapfile -t files < <(git ls-files --cached --others --exclude-standard | grep -vxFf <(git ls-files --deleted))
    ((${#files[@]})) || refuse "git lists no files here; name them"
  fi
  for file in "${files[@]}"; do
    [[ -e $file ]] || refuse "there is no file \"$file\""
    file=$(realpath --no-symlinks --relative-to=. "$file")
    case ${file##*/} in
      *.cpp | *.hpp | *.c | *.h | *.cu | *.cuh) cxx_files+=("$file") ;;
      *.py | *.pyi) python_files+=("$file") ;;
      *.sh) shell_files+=("$file") ;;
      *.*) ;;
      *)
        [[ -f $file ]] || continue
        read -r first_line <"$file" || true
        [[ $first_line == '#!'*python* ]] && python_files+=("$file")
        [[ $first_line == '#!'*sh ]] && shell_files+=("$file")
        ;;
    esac
  done
  return 0
}

need_python_tools() {
  cmp -s scripts/lint-requirements.txt $python_tools/requirements.txt && return
  need_packages python3-venv
  say "installing ruff and mypy into $python_tools"
  python3 -m venv --clear $python_tools
  $python_tools/bin/pip install --quiet --disable-pip-version-check --requirement scripts/lint-requirements.txt
  cp scripts/lint-requirements.txt $python_tools/requirements.txt
}

# Runs a checker, and notes its name in the caller's `failed` if it finds anything.
check() {
  local name=$1
  shift
  say "$name"
  "$@" || failed+=("$name")
}

lint() {
  local failed=() typed_files tidy_options=()
  (($#)) && tidy_options=(--headers)
  classify_files "$@"
  if ((${#shell_files[@]})); then
    need_packages shellcheck
    check shellcheck shellcheck --external-sources "${shell_files[@]}"
  fi
  if ((${#python_files[@]})); then
    need_python_tools
    check ruff $python_tools/bin/ruff check --quiet "${python_files[@]}"
    check ruff-format $python_tools/bin/ruff format --quiet --diff "${python_files[@]}"
    mapfile -t typed_files < <(printf '%s\n' "${python_files[@]}" | grep -Ev '(^|/)(tests/|test_[^/]*$)')
    ((${#typed_files[@]})) && check mypy $python_tools/bin/mypy "${typed_files[@]}"
  fi
  if ((${#cxx_files[@]})); then
    need_packages clang-format-19 clang-tidy-22 python3 libopenmpi-dev  # The peers' benchmarks include its headers.
    check clang-format clang-format-19 --dry-run --Werror "${cxx_files[@]}"
    configure lint build-lint
    [[ " ${cxx_files[*]}" == *" python/"* ]] && need_python build && offer_python_to build-lint
    cmake --build build-lint --target build.ninja >/dev/null  # brings the compile database up to date
    check clang-tidy python3 scripts/tidy.py "${tidy_options[@]}" "${cxx_files[@]}"
  fi
  if ((${#failed[@]})); then
    say "lint failed: ${failed[*]}"
    return 1
  fi
}

reformat() {
  classify_files "$@"
  if ((${#cxx_files[@]})); then
    need_packages clang-format-19
    clang-format-19 -i "${cxx_files[@]}"
  fi
  if ((${#python_files[@]})); then
    need_python_tools
    $python_tools/bin/ruff check --quiet --select I --fix "${python_files[@]}"
    $python_tools/bin/ruff format --quiet "${python_files[@]}"
  fi
}
