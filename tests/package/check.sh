#!/usr/bin/env bash
# check.sh installed|deb|fetched BUILD_FOLDER: uses Bennu from outside the checkout, as users do.
set -euo pipefail
build=$2
source=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$source/tests/package/first.c" first.c
cp first.c first.cpp

answers() {
    [[ $("$@") == 42 ]] || { echo "$* did not print 42" >&2 && exit 1; }
}

# build_with_cmake HOW_TO_GET_BENNU OPTION...
build_with_cmake() {
    cat >CMakeLists.txt <<TEXT
cmake_minimum_required(VERSION 3.22)
project(User C CXX)
$1
add_executable(shared first.c)
target_link_libraries(shared Bennu::bennu)
add_executable(static first.cpp)
target_link_libraries(static Bennu::bennu_static)
TEXT
    cmake -B user "${@:2}" >/dev/null
    cmake --build user -j 2 >/dev/null
    answers user/shared
    answers user/static
}

check_prefix() {
    local libraries flags
    libraries=$(dirname "$(find "$1" -name libbennu.a)")
    export PKG_CONFIG_PATH=$libraries/pkgconfig
    if { nm -D --defined-only "$libraries/libbennu.so" && nm -g --defined-only "$libraries/libbennu.a"; } |
        grep -E '^[0-9a-f]+ ' | grep -v ' bennu_'; then
        echo "the names above must not be exported" >&2
        exit 1
    fi
    read -r -a flags < <(pkg-config --cflags --libs bennu)
    cc -std=c99 -pedantic -Wall -Wextra -Werror first.c "${flags[@]}" -o shared
    LD_LIBRARY_PATH=$libraries answers ./shared
    read -r -a flags < <(pkg-config --static --cflags --libs bennu)
    c++ -pedantic -Wall -Wextra -Werror first.cpp "${flags[@]/#-lbennu/-l:libbennu.a}" -o static
    answers ./static
    build_with_cmake 'find_package(Bennu 0.1 REQUIRED)' -DCMAKE_PREFIX_PATH="$1"
    answers "$1/bin/bennu" db -At -c 'SELECT v FROM t'
    test -s "$1/share/man/man1/bennu.1"

    # The README's own examples: each C block that is a program, and its SQL.
    awk '/^```/ { file = $0 == "```c" ? "readme" ++count ".c" : $0 == "```sql" ? "readme.sql" : ""; next }
         file != "" { print >file }' "$source/README.md"
    for example in readme*.c; do
        grep -qs 'main(' "$example" || continue
        cc "$example" "${flags[@]}" -o example
        LD_LIBRARY_PATH=$libraries ./example >/dev/null
    done
    [[ ! -f readme.sql ]] || "$1/bin/bennu" readme -f readme.sql >/dev/null
}

# Installing would otherwise build the HBase coprocessor, where Maven is found.
export BENNU_NO_MAVEN=1
case $1 in
installed)
    cmake --install "$build" --prefix "$scratch/prefix" >/dev/null
    check_prefix "$scratch/prefix"
    ;;
deb)
    cpack --config "$build/CPackConfig.cmake" -B packages >/dev/null
    dpkg-deb --field packages/bennu_*.deb Depends | grep -q libicu
    dpkg-deb --extract packages/bennu_*.deb root
    check_prefix "$scratch/root/usr"
    ;;
fetched)
    # A repository of the working tree, so that what is not yet committed is tested too.
    mkdir repository
    tar -C "$source" --exclude='./build*' --exclude=./.git -cf - . | tar -C repository -xf -
    git -C repository init -q -b main
    git -C repository add -A
    git -C repository -c user.name=test -c user.email=test@example.com commit -q -m Test
    build_with_cmake "include(FetchContent)
FetchContent_Declare(Bennu GIT_REPOSITORY file://$scratch/repository GIT_TAG main)
FetchContent_MakeAvailable(Bennu)" -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_FLAGS_DEBUG=-DBENNU_BASELINE_KERNELS
    ;;
esac
