#!/usr/bin/env bash
# Builds backlock for Windows and runs tests of it under Wine. Arguments pick tests of tests/suite instead.
# Git is Debian's source, built for Windows. Its shell is wine_sh.rs, so no test that needs a script can run here.
# Inputs: .ci/checks/wine_sh.rs tests/suite
# shellcheck source=.ci/lib.sh
. "$(dirname "$0")/../lib.sh"
if [ "$(uname -m)" != x86_64 ]; then echo "skipped: Wine needs an x86-64 processor" && exit; fi
TOPICS=(windows:: journal:: claims:: guard:: identity::)
TRIPLE=x86_64-pc-windows-gnu MINGW=x86_64-w64-mingw32

apt_tool wine64 /usr/lib/wine/wine64
apt_tool wine
# Without it, a start now and then fails with error 1359: the heap lies where Wine must map a page.
apt_tool wine64-preloader /usr/lib/wine/wine64-preloader
apt_tool gcc-mingw-w64-x86-64-win32 $MINGW-gcc
apt_tool libz-mingw-w64-dev /usr/$MINGW/lib/libz.a

build_git() (
  mkdir -p "$1/build/lists/partial" "$1/bin" && cd "$1/build" || exit
  # The system's own sources, as sources of source packages.
  sed 's/^Types: deb$/Types: deb-src/' /etc/apt/sources.list.d/debian.sources >debian.sources
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$PWD" -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
  "${apt[@]}" update && "${apt[@]}" source --download-only git && tar -xf git_*.orig.tar.xz --strip-components=1 &&
    sed -i 's/#include <.*>/\L&/' wrapper.c compat/win32/*.c &&
    make -j"$(nproc)" git.exe uname_S=MINGW uname_R=2.0 uname_O=Msys MSYSTEM=MINGW64 CC=$MINGW-gcc AR=$MINGW-ar \
      RC="$MINGW-windres -O coff" CFLAGS='-O0 -w' LDFLAGS=-static NO_CURL=1 NO_OPENSSL=1 NO_EXPAT=1 NO_GETTEXT=1 NO_ICONV=1 \
      NEEDS_LIBICONV= HAVE_LIBCHARSET_H= USE_LIBPCRE= USE_NED_ALLOCATOR= || exit
  for name in git git-upload-pack git-receive-pack; do ln git.exe "$1/bin/$name.exe" || exit; done
  rm -rf "$1/build"
)
cached git-for-wine build_git
git_folder=$TOOL/bin

step "build for $TRIPLE"
# Microsoft's libraries are not to be had here, and conda-forge has no standard library for MinGW, so that is built too.
cross_rust
cd "$ROOT"
built=$(RUSTC_BOOTSTRAP=1 cargo build --locked -Zbuild-std=std,panic_unwind --target $TRIPLE --tests --examples \
  --message-format json-render-diagnostics)
program() { grep -o "[^\"]*/$1[-0-9a-f]*\.exe" <<<"$2" | tail -n 1; }
unit_tests=$(program deps/backlock "$(grep '"kind":\["lib"\].*"test":true},"features' <<<"$built")")

sandbox
mkdir shell temp
cp "$(program examples/wine-sh "$built")" shell/sh.exe
export WINEPREFIX=$SANDBOX/wine WINEDEBUG=-all WINEPATH="Z:$git_folder;Z:$SANDBOX/shell" LC_ALL=C.UTF-8
trap 'wineserver --kill; wineserver --wait; rm -rf "$SANDBOX"' EXIT
wineboot --init >/dev/null 2>&1
# Wine 8 lacks the library from which Rust takes random numbers.
printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >random.def
$MINGW-gcc -shared -nostdlib -Wl,--entry=0 -o "$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll" random.def
cd "$ROOT"

if [ $# = 0 ]; then
  step "the unit tests that touch files and paths"
  wine "$unit_tests" files:: git:: journal::
  set -- "${TOPICS[@]}"
fi
step "$*"
wine "$(program deps/suite "$built")" "$@"
