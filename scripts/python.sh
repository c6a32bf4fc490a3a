# shellcheck shell=bash
# The environment in which ./dev builds and tests the Python package. DEV_PYTHON names another's interpreter.

python_env=$PWD/.cache/python

install_python_requirements() {
  local purpose=$1 wanted=scripts/python-$1-requirements.txt
  cmp -s "$wanted" "$python_env/$purpose.txt" && return
  say "installing into .cache/python: $(xargs <"$wanted")"
  if [[ $purpose == build ]]; then
    python3 -m venv "$python_env" &&
      "$python_env/bin/pip" install --quiet --disable-pip-version-check --no-compile --requirement "$wanted"
  else
    # PyTorch's wheels hold 5 GB, which uv fetches and unpacks side by side.
    "$python_env/bin/uv" pip install --quiet --python "$python_env/bin/python" --requirement "$wanted"
  fi && cp "$wanted" "$python_env/$purpose.txt"
}

# need_python build|test. The rest of Symra does not depend on it, so a failure is only reported.
need_python() {
  [[ ${DEV_PYTHON-} ]] && return
  need_packages python3-dev python3-venv
  mkdir -p .cache
  (
    flock 9
    install_python_requirements build && install_python_requirements "$1"
  ) 9>.cache/python.lock || say "cannot install what it takes to $1 the Python package"
}

# Tells the CMake build in FOLDER which Python to use, once there is one.
offer_python_to() {
  local python=${DEV_PYTHON:-$python_env/bin/python}
  [[ ${DEV_PYTHON-} || -e $python_env/build.txt ]] || return 0
  grep -q "^Python_EXECUTABLE:[A-Z]*=$python\$" "$1/CMakeCache.txt" || cmake "$1" -DPython_EXECUTABLE="$python"
}
