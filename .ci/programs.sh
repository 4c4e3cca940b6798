# Functions for the scripts in .ci/, which run from the project's root. They install into
# .programs/NAME, where e2e/support/find-program.ts looks.

# Installs conda-forge packages: install_program NAME PACKAGE...
install_program() {
  local name=$1
  shift
  local prefix
  prefix=$(realpath --canonicalize-missing ".programs/$name")

  # The list is written last, so an interrupted install or a changed version is installed anew.
  if [[ -f $prefix/.packages && $(<"$prefix/.packages") == "$*" ]]; then
    return
  fi
  if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed to install $*, but it is not on PATH." >&2
    echo "Install it, or run 'npm test', which skips the suites whose programs are missing." >&2
    exit 1
  fi

  echo "Installing $* in .programs/$name"
  rm -rf "$prefix"
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  echo "$*" >"$prefix/.packages"
}

# Adds PyPI packages to a program's Python: install_requirements NAME FILE
# The file pins every package that is needed, so no dependency is resolved.
install_requirements() {
  local prefix=.programs/$1 file=$2
  if cmp --silent "$file" "$prefix/.requirements"; then
    return
  fi

  install_program tools uv=0.12.21 ruff=0.16.9
  echo "Installing $file in $prefix"
  .programs/tools/bin/uv pip install --quiet --no-config --no-deps \
    --python "$prefix/bin/python" --requirements "$file"
  cp "$file" "$prefix/.requirements"
}
