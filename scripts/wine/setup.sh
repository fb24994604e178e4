#!/usr/bin/env bash
# Makes the Wine prefix for tests/windows: conda-forge's Windows CPython, with Spider's dependencies and pytest.
# Needs Debian's wine, wine64, wine64-preloader and gcc-mingw-w64-x86-64-win32, micromamba, and the .venv that
# scripts/check.py makes.
set -euo pipefail
cd "$(dirname "$0")/../.."

version=3.11  # later ones copy files and ask for the system's version in ways that Wine 8 lacks
export WINEPREFIX=$PWD/.wine WINEARCH=win64 WINEDEBUG=-all
export WINEDLLOVERRIDES='mscoree,mshtml=;winemenubuilder.exe=d'
unset DISPLAY
python=$WINEPREFIX/drive_c/Python

if [ ! -e "$python/complete" ]; then
  mkdir -p "$WINEPREFIX"
  rm -rf "$python"
  {
    wineboot -i
    wine winecfg -v win10
    # Wine gives a service ten seconds to start, which a busy machine overruns.
    wine reg add 'HKLM\System\CurrentControlSet\Control' /v ServicesPipeTimeout /d 120000 /f
    wineserver -w
  } </dev/null >/dev/null 2>&1
  x86_64-w64-mingw32-gcc -shared -s -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" \
    scripts/wine/bcryptprimitives.c -ladvapi32
  flock . micromamba create -y -q -p "$python" --platform win-64 -c conda-forge --always-copy "python=$version"
  rm -rf "${python:?}/lib" "${python:?}/bin"  # where packages for every platform land; lib would hide Lib
  touch "$python/complete"
fi

.venv/bin/uv pip install -q --link-mode copy --target "$python/Lib/site-packages" --python .venv/bin/python \
  --python-platform x86_64-pc-windows-msvc --python-version "$version" \
  -r pyproject.toml pytest pytest-timeout hypothesis trustme 'psycopg[binary]'
# Bytecode is the same on every platform. Without it, each start under Wine would compile all that it imports.
.venv/bin/python -m compileall -q -j0 -x '/(tests?|idlelib|lib2to3|tkinter|pythonwin|[Dd]emos)/' "$python/Lib"
mkdir -p "$python/Scripts"
cp "$python/Lib/site-packages/bin/uv.exe" "$python/Scripts/"
