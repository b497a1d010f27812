#!/bin/sh
# Makes a stand-in for libdl or libpthread as they were in glibc 2.28, to link against.
#
#   CC=... OBJDUMP=... old-glibc-stub.sh SONAME PATTERN OUTPUT
#
# Their functions have since moved into libc, under new versions. Asking for the old version is not
# enough: before 2.30, the loader also insists on finding it in the file that the linker saw it in.
# The names (those that match PATTERN) and their versions are read from the compiler's own glibc.
set -eu
soname=$1 pattern=$2 output=$3
trap 'rm -f "$output.libc" "$output.own" "$output.c" "$output.map"' EXIT

$OBJDUMP -T "$($CC -print-file-name=libc.so.6)" >"$output.libc"
$OBJDUMP -T "$($CC -print-file-name="$soname")" >"$output.own"

awk -v pattern="$pattern" -v code="$output.c" -v map="$output.map" '
    # A line ends with the version, which is in brackets unless it is the default, and the name.
    NF > 2 && !/\*UND\*/ && $NF ~ pattern && $(NF - 1) ~ /GLIBC_2\./ {
        name = $NF
        version = $(NF - 1)
        gsub(/[()]/, "", version)
        split(version, parts, ".")
        age = parts[2] * 100 + parts[3]

        if (parts[2] > 28 || FILENAME ~ /\.own$/) {
            belongs[name] = 1
        }
        if (parts[2] <= 28 && age > newest[name]) {
            newest[name] = age
            versions[name] = version
        }
    }
    END {
        for (name in belongs) {
            if (name in versions) {
                print "void " name "(void) {}" >code
                members[versions[name]] = members[versions[name]] name "; "
            }
        }
        for (version in members) {
            print version " { global: " members[version] "};" >map
        }
    }' "$output.libc" "$output.own"

$CC -shared -nostdlib -fPIC -w -Wl,-soname,"$soname" -Wl,--version-script="$output.map" \
    "$output.c" -o "$output"
